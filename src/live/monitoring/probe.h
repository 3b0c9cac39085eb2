#pragma once

#include <functional>
#include <string>

#include "cloud/core/reader.h"
#include "cloud/monitoring/sample.h"

namespace tutti::live {

struct Measurement {
  // Differs after the machine has started again, when its counters cannot be compared with earlier ones.
  std::string run;
  // Gauges and counters. The collector adds the time and the rates.
  monitoring::Sample sample;
};

// Measures one running machine. It may block for a few seconds, and is called for several machines at once.
using Probe = std::function<StatusOr<Measurement>(core::Reader&, const core::Key&)>;

}  // namespace tutti::live
