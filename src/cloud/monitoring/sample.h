// Figures as plain values, and the arithmetic on them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "cloud/monitoring/catalogue.h"

namespace tutti::monitoring {

// Of one sort, such as disks, on one machine.
inline constexpr int kMostDevices = 16;

// One value, or what is kept of several.
struct Summary {
  static Summary Of(double value) { return {value, 1, value, value, value}; }
  void AddEarlier(const Summary& earlier);
  double mean() const { return sum / static_cast<double>(count); }

  double last = 0;
  int64_t count = 0;
  double sum = 0;
  double min = 0;
  double max = 0;
};

struct Reading {
  // The one number that stands for it: a counter's last value, or else the mean.
  double value() const { return metric->shape == Shape::kCounter ? values.last : values.mean(); }

  const Metric* metric;
  std::string device;  // Blank for the machine as a whole.
  Summary values;
};

// The figures of one machine at `time`, or in a span that begins then.
struct Sample {
  // A server's owner controls what its agent reports. So this drops a value that is negative or absurd, a
  // repeat, and the devices past the limit, and tames the device's name.
  void Add(std::string_view metric, double value, std::string_view device = {});
  void AddCount(std::string_view metric, uint64_t value, std::string_view device = {}) {
    Add(metric, static_cast<double>(value), device);
  }
  // Zero if `whole` is.
  void AddPercent(std::string_view metric, uint64_t part, uint64_t whole, std::string_view device = {});

  const Reading* Find(const Metric& metric, std::string_view device = {}) const;
  // Over all devices.
  std::optional<double> Total(std::string_view metric) const;

  Time time;
  std::vector<Reading> readings;
};

// Adds to `sample` the rates and CPU shares since `before`, which is of the same run of the machine. A
// counter that has gone back gives none.
void AddRates(const Sample& before, Sample& sample);

// One sample that stands for several, which are newest first. Means, extremes and last values stay exact.
Sample Fold(Time time, std::span<const Sample> samples);

// The start of the step that `time` is in. Steps count from 1970.
inline Time StartOfStep(Time time, Duration step) { return time - time.time_since_epoch() % step; }

}  // namespace tutti::monitoring
