#pragma once

#include <cstdint>
#include <optional>

#include "drivers/net/settings.h"

namespace tutti::net {

// All that has passed a port since it was plugged in, as its guest sees it.
struct TapCounters {
  uint64_t received_bytes = 0;
  uint64_t sent_bytes = 0;
  uint64_t received_packets = 0;
  uint64_t sent_packets = 0;
};

// Nothing if the port is not plugged in. Networks and ports go by their `metadata.number`. For any thread.
StatusOr<std::optional<TapCounters>> ReadTapCounters(const Settings& settings, int64_t network, int64_t port);

}  // namespace tutti::net
