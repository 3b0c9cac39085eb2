// Every metric that is measured. The names are Telegraf's, as "measurement.field", where it has one.
#pragma once

#include <span>
#include <string_view>

#include "base/status.h"

namespace tutti::monitoring {

enum class Shape {
  kGauge,
  kCounter,
  kRate,      // The growth of the counter `source`, per second.
  kCpuShare,  // The growth of the counter `source`, in percent of all the cores' time.
};

struct Metric {
  std::string_view measurement() const { return name.substr(0, name.find('.')); }
  std::string_view field() const { return name.substr(name.find('.') + 1); }

  int number;  // Stands for it in stored samples, so it never changes.
  std::string_view name;
  Shape shape;
  std::string_view unit;
  bool servers_only;  // It cannot be seen from outside a guest.
  std::string_view description;
  std::string_view source = {};
};

std::span<const Metric> AllMetrics();

// For a name in our own code. Dies if there is none.
const Metric& MetricNamed(std::string_view name);

// For a caller's text. The error lists what there is.
StatusOr<const Metric*> FindMetric(std::string_view name);

// Null for a number that only a later release knows.
const Metric* MetricNumbered(int number);

}  // namespace tutti::monitoring
