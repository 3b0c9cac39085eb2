#include "blockd/report.h"

#include "base/strings.h"

namespace tutti::blockd {
namespace {

void CopyTally(const Tally& tally, Counters::Operation& operation) {
  operation.set_count(tally.count);
  operation.set_bytes(tally.bytes);
  operation.set_total_latency_ns(tally.total_latency_ns);
  operation.set_max_latency_ns(tally.max_latency_ns);
  operation.set_errors(tally.errors);
}

}  // namespace

Problem ToProblem(const Status& status) {
  Problem problem;
  problem.set_code(status.raw_code());
  problem.set_message(Printable(MessageOf(status)));
  return problem;
}

Counters ToCounters(const Meter& meter) {
  Counters counters;
  CopyTally(meter.of(Op::kRead), *counters.mutable_read());
  CopyTally(meter.of(Op::kWrite), *counters.mutable_write());
  CopyTally(meter.of(Op::kFlush), *counters.mutable_flush());
  CopyTally(meter.of(Op::kTrim), *counters.mutable_trim());
  CopyTally(meter.of(Op::kWriteZeroes), *counters.mutable_write_zeroes());
  return counters;
}

}  // namespace tutti::blockd
