#include "cloud/monitoring/sample.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

namespace tutti::monitoring {
namespace {

constexpr size_t kLongestDeviceName = 63;
constexpr double kLargestValue = 1e18;
// Devices that come and go would otherwise let a folded sample grow without bound.
constexpr size_t kMostFoldedReadings = 600;

std::string TameDeviceName(std::string_view device) {
  std::string name(device.substr(0, kLongestDeviceName));
  for (char& letter : name) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                       std::string_view("-_./:").find(letter) != std::string_view::npos;
    if (!plain) letter = '_';
  }
  return name;
}

std::optional<double> Growth(const Sample& before, const Reading& counter) {
  const Reading* const earlier = before.Find(*counter.metric, counter.device);
  if (earlier == nullptr || earlier->values.last > counter.values.last) return std::nullopt;
  return counter.values.last - earlier->values.last;
}

std::optional<double> Growth(const Sample& before, const Sample& sample, std::string_view counter) {
  const Reading* const reading = sample.Find(MetricNamed(counter));
  return reading == nullptr ? std::nullopt : Growth(before, *reading);
}

// The time that all cores together have had. A kernel's own count is better than our clock, but from
// outside a guest only its work can be seen.
double CpuSecondsBetween(const Sample& before, const Sample& sample, double seconds) {
  const std::optional<double> active = Growth(before, sample, "cpu.time_active");
  if (!active) return 0;
  if (const std::optional<double> idle = Growth(before, sample, "cpu.time_idle")) {
    return *active + *idle + Growth(before, sample, "cpu.time_iowait").value_or(0);
  }
  // QEMU's own threads can take a guest past its cores.
  return std::max(*active, seconds * sample.Total("system.n_cpus").value_or(1));
}

}  // namespace

void Summary::AddEarlier(const Summary& earlier) {
  if (count == 0) {
    *this = earlier;
    return;
  }
  count += earlier.count;
  sum += earlier.sum;
  min = std::min(min, earlier.min);
  max = std::max(max, earlier.max);
}

void Sample::Add(std::string_view metric, double value, std::string_view device) {
  Reading reading{&MetricNamed(metric), TameDeviceName(device), Summary::Of(value)};
  if (std::isnan(value) || value < 0 || value > kLargestValue) return;
  if (Find(*reading.metric, reading.device) != nullptr) return;
  const auto same_metric = [&](const Reading& other) { return other.metric == reading.metric; };
  if (std::ranges::count_if(readings, same_metric) < kMostDevices) readings.push_back(std::move(reading));
}

void Sample::AddPercent(std::string_view metric, uint64_t part, uint64_t whole, std::string_view device) {
  Add(metric, whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole), device);
}

const Reading* Sample::Find(const Metric& metric, std::string_view device) const {
  for (const Reading& reading : readings) {
    if (reading.metric == &metric && reading.device == device) return &reading;
  }
  return nullptr;
}

std::optional<double> Sample::Total(std::string_view metric) const {
  const Metric& wanted = MetricNamed(metric);
  std::optional<double> total;
  for (const Reading& reading : readings) {
    if (reading.metric == &wanted) total = std::min(total.value_or(0) + reading.value(), kLargestValue);
  }
  return total;
}

void AddRates(const Sample& before, Sample& sample) {
  const double seconds = std::chrono::duration<double>(sample.time - before.time).count();
  if (seconds <= 0) return;
  const double cpu_seconds = CpuSecondsBetween(before, sample, seconds);
  const std::vector<Reading> measured = sample.readings;
  for (const Metric& metric : AllMetrics()) {
    if (metric.source.empty()) continue;
    for (const Reading& counter : measured) {
      const std::optional<double> growth =
          counter.metric->name == metric.source ? Growth(before, counter) : std::nullopt;
      if (!growth) continue;
      if (metric.shape == Shape::kRate) {
        sample.Add(metric.name, *growth / seconds, counter.device);
      } else if (cpu_seconds > 0) {
        sample.Add(metric.name, std::min(100.0, 100 * *growth / cpu_seconds));
      }
    }
  }
  // Does nothing where idle time was measured.
  if (const auto active = sample.Total("cpu.usage_active")) sample.Add("cpu.usage_idle", 100 - *active);
}

Sample Fold(Time time, std::span<const Sample> samples) {
  Sample folded{.time = time};
  std::map<std::pair<const Metric*, std::string_view>, size_t> places;
  for (const Sample& sample : samples) {
    for (const Reading& reading : sample.readings) {
      if (const auto place = places.find({reading.metric, reading.device}); place != places.end()) {
        folded.readings[place->second].values.AddEarlier(reading.values);
      } else if (places.size() < kMostFoldedReadings) {
        places[{reading.metric, reading.device}] = folded.readings.size();
        folded.readings.push_back(reading);
      }
    }
  }
  return folded;
}

}  // namespace tutti::monitoring
