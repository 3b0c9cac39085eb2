#pragma once

#include "cloud/monitoring/sample.h"

namespace tutti::monitoring {

// A midnight, so that steps of every length begin there.
inline const Time kMidnight = FromUnixSeconds(20'000 * int64_t{86'400});

inline Sample SampleWith(Time time, std::initializer_list<std::pair<std::string_view, double>> figures,
                         std::string_view device = {}) {
  Sample sample{.time = time};
  for (const auto& [metric, value] : figures) sample.Add(metric, value, device);
  return sample;
}

}  // namespace tutti::monitoring
