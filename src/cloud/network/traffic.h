// Adds ports' counters to the daily sums (core/days.h) from which both bills and traffic reports are read.
//
// Only what passes between a port and the edge is counted, once, for the machine that has the port. Bytes are
// those of IP packets, and belong to the day on which their counter was read.
#pragma once

#include <string>

#include "cloud/core/transaction.h"
#include "tutti/v1/network.pb.h"

namespace tutti::network {

// A port's counters, which only grow unless they are reset.
struct MeterReading {
  std::string epoch;  // Changes when they are made anew.
  int64_t received_bytes = 0;
  int64_t sent_bytes = 0;
  int64_t boot_bytes = 0;  // Of requests for boot files.
};

// Whether recording it would change anything.
StatusOr<bool> IsNewReading(core::Reader& reader, const v1::Port& port, const MeterReading& reading);

// A port's readings must come in order. Recording one again changes nothing, nor does one of a port that has
// gone.
Status RecordReading(core::Transaction& txn, const v1::Port& port, const MeterReading& reading);

// What a counter has gained since it stood at `counted`. One that has fallen was reset.
inline int64_t CounterGain(bool same_epoch, int64_t counted, int64_t now) {
  return same_epoch && now >= counted ? now - counted : now;
}

// The key of how far a port's counters have been added up. It is no part of the port's record, where every
// reading would wake the machine's reconciler.
inline std::string MeterKey(const v1::Port& port) { return "network/meter/" + port.metadata().uid(); }

}  // namespace tutti::network
