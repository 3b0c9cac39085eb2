#include "blockd/devices/request.h"

#include <algorithm>

namespace tutti::blockd {

void Meter::Record(Op op, uint64_t bytes, Duration latency, bool failed) {
  Tally& tally = tallies_[static_cast<size_t>(op)];
  if (failed) {
    ++tally.errors;
    return;
  }
  ++tally.count;
  tally.bytes += bytes;
  tally.total_latency_ns += latency.count();
  tally.max_latency_ns = std::max<uint64_t>(tally.max_latency_ns, latency.count());
}

void IoRequest::Complete(int error) {
  if (meter_count_ > 0) {
    const Duration latency = Now() - started_;
    while (meter_count_ > 0) meters_[--meter_count_]->Record(io.op, io.length, latency, error != 0);
  }
  OnDone(error);
}

}  // namespace tutti::blockd
