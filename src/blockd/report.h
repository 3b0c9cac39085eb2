// What the tables share in comparing a Config and in writing a State.
#pragma once

#include "base/status.h"
#include "blockd/devices/device.h"
#include "tutti/blockd/control.pb.h"

namespace tutti::blockd {

template <class Value>
using ByName = google::protobuf::Map<std::string, Value>;

// For messages without maps, whose order would vary.
inline bool SameConfig(const google::protobuf::MessageLite& a, const google::protobuf::MessageLite& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

Problem ToProblem(const Status& status);
Counters ToCounters(const Meter& meter);

template <class State>
void ReportProblem(const Status& status, State& state) {
  if (!status.ok()) *state.mutable_problem() = ToProblem(status);
}

template <class State>
void ReportGeometry(const Geometry& geometry, State& state) {
  state.set_block_size(geometry.block_size);
  state.set_size_bytes(geometry.size_bytes);
}

// A state without its counters is what the revision follows.
enum class Detail { kWithoutCounters, kWithCounters };

template <class State>
void ReportCounters(const Meter& meter, Detail detail, State& state) {
  if (detail == Detail::kWithCounters) *state.mutable_counters() = ToCounters(meter);
}

}  // namespace tutti::blockd
