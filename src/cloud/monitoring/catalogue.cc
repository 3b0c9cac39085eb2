#include "cloud/monitoring/catalogue.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/log.h"
#include "base/strings.h"

namespace tutti::monitoring {
namespace {

constexpr Shape kGauge = Shape::kGauge;
constexpr Shape kCounter = Shape::kCounter;
constexpr Shape kRate = Shape::kRate;
constexpr Shape kCpuShare = Shape::kCpuShare;
constexpr bool kAll = false;
constexpr bool kServers = true;

// In order of their numbers, without a gap: a new one goes last.
constexpr auto kMetrics = std::to_array<Metric>({
    {1, "cpu.usage_active", kCpuShare, "percent", kAll, "Time at work", "cpu.time_active"},
    {2, "cpu.usage_user", kCpuShare, "percent", kAll, "Time in programs; for a VM, all of the guest",
     "cpu.time_user"},
    {3, "cpu.usage_system", kCpuShare, "percent", kAll, "Time in the kernel; for a VM, the host's",
     "cpu.time_system"},
    {4, "cpu.usage_idle", kCpuShare, "percent", kAll, "Time idle", "cpu.time_idle"},
    {5, "cpu.usage_nice", kCpuShare, "percent", kServers, "Time in programs of low priority",
     "cpu.time_nice"},
    {6, "cpu.usage_iowait", kCpuShare, "percent", kServers, "Time idle and waiting for a disk",
     "cpu.time_iowait"},
    {7, "cpu.usage_irq", kCpuShare, "percent", kServers, "Time in interrupts", "cpu.time_irq"},
    {8, "cpu.usage_softirq", kCpuShare, "percent", kServers, "Time in deferred interrupts",
     "cpu.time_softirq"},
    {9, "cpu.usage_steal", kCpuShare, "percent", kServers, "Time taken by a hypervisor", "cpu.time_steal"},
    {10, "cpu.time_active", kCounter, "seconds", kAll, "Time at work"},
    {11, "cpu.time_user", kCounter, "seconds", kAll, "Time in programs; for a VM, all of the guest"},
    {12, "cpu.time_system", kCounter, "seconds", kAll, "Time in the kernel; for a VM, the host's"},
    {13, "cpu.time_idle", kCounter, "seconds", kServers, "Time idle"},
    {14, "cpu.time_nice", kCounter, "seconds", kServers, "Time in programs of low priority"},
    {15, "cpu.time_iowait", kCounter, "seconds", kServers, "Time idle and waiting for a disk"},
    {16, "cpu.time_irq", kCounter, "seconds", kServers, "Time in interrupts"},
    {17, "cpu.time_softirq", kCounter, "seconds", kServers, "Time in deferred interrupts"},
    {18, "cpu.time_steal", kCounter, "seconds", kServers, "Time taken by a hypervisor"},
    {19, "mem.total", kGauge, "bytes", kAll, "All memory"},
    {20, "mem.used", kGauge, "bytes", kAll, "Memory in use; for a VM, what the host holds for it"},
    {21, "mem.available", kGauge, "bytes", kAll, "Memory that can still be used"},
    {22, "mem.used_percent", kGauge, "percent", kAll, "Memory in use"},
    {23, "mem.available_percent", kGauge, "percent", kAll, "Memory that can still be used"},
    {24, "mem.free", kGauge, "bytes", kServers, "Memory that holds nothing"},
    {25, "mem.buffered", kGauge, "bytes", kServers, "Buffers of block devices"},
    {26, "mem.cached", kGauge, "bytes", kServers, "The page cache"},
    {27, "swap.total", kGauge, "bytes", kServers, "All swap space"},
    {28, "swap.used", kGauge, "bytes", kServers, "Swap space in use"},
    {29, "swap.free", kGauge, "bytes", kServers, "Free swap space"},
    {30, "swap.used_percent", kGauge, "percent", kServers, "Swap space in use"},
    {31, "disk.total", kGauge, "bytes", kServers, "The size of a file system"},
    {32, "disk.used", kGauge, "bytes", kServers, "Space in use"},
    {33, "disk.free", kGauge, "bytes", kServers, "Space left for ordinary users"},
    {34, "disk.used_percent", kGauge, "percent", kServers, "Space in use"},
    {35, "diskio.reads", kCounter, "", kAll, "Reads from a disk"},
    {36, "diskio.writes", kCounter, "", kAll, "Writes to a disk"},
    {37, "diskio.read_bytes", kCounter, "bytes", kAll, "Data read"},
    {38, "diskio.write_bytes", kCounter, "bytes", kAll, "Data written"},
    {39, "diskio.read_rate", kRate, "bytes/s", kAll, "Data read", "diskio.read_bytes"},
    {40, "diskio.write_rate", kRate, "bytes/s", kAll, "Data written", "diskio.write_bytes"},
    {41, "net.packets_recv", kCounter, "", kAll, "Packets received"},
    {42, "net.packets_sent", kCounter, "", kAll, "Packets sent"},
    {43, "net.bytes_recv", kCounter, "bytes", kAll, "Data received"},
    {44, "net.bytes_sent", kCounter, "bytes", kAll, "Data sent"},
    {45, "net.recv_rate", kRate, "bytes/s", kAll, "Data received", "net.bytes_recv"},
    {46, "net.sent_rate", kRate, "bytes/s", kAll, "Data sent", "net.bytes_sent"},
    {47, "system.n_cpus", kGauge, "", kAll, "Cores"},
    {48, "system.uptime", kGauge, "seconds", kAll, "Time since the machine started"},
    {49, "system.load1", kGauge, "", kServers, "Load average over a minute"},
    {50, "system.load5", kGauge, "", kServers, "Load average over 5 minutes"},
    {51, "system.load15", kGauge, "", kServers, "Load average over 15 minutes"},
    {52, "processes.total", kGauge, "", kServers, "All processes"},
    {53, "processes.running", kGauge, "", kServers, "Processes that can run"},
    {54, "processes.blocked", kGauge, "", kServers, "Processes that wait for a disk"},
    {55, "kernel.context_switches", kCounter, "", kServers, "Context switches"},
    {56, "kernel.interrupts", kCounter, "", kServers, "Interrupts"},
    {57, "kernel.processes_forked", kCounter, "", kServers, "Processes started"},
});

constexpr bool IsNumberedInOrder() {
  int number = 0;
  return std::all_of(kMetrics.begin(), kMetrics.end(),
                     [&](const Metric& metric) { return metric.number == ++number; });
}
static_assert(IsNumberedInOrder());

}  // namespace

std::span<const Metric> AllMetrics() { return kMetrics; }

const Metric& MetricNamed(std::string_view name) {
  const StatusOr<const Metric*> metric = FindMetric(name);
  if (!metric.ok()) Die(MessageOf(metric.status()));
  return **metric;
}

StatusOr<const Metric*> FindMetric(std::string_view name) {
  for (const Metric& metric : kMetrics) {
    if (metric.name == name) return &metric;
  }
  const std::string_view measurement = name.substr(0, name.find('.'));
  std::vector<std::string_view> fields;
  std::vector<std::string_view> measurements;
  for (const Metric& metric : kMetrics) {
    if (metric.measurement() == measurement) fields.push_back(metric.field());
    if (std::ranges::count(measurements, metric.measurement()) == 0)
      measurements.push_back(metric.measurement());
  }
  if (!fields.empty()) {
    return InvalidArgument("there is no metric {}; {} has {}", Quote(name), measurement, Join(fields, ", "));
  }
  return InvalidArgument("there is no metric {}; each belongs to one of {}", Quote(name),
                         Join(measurements, ", "));
}

const Metric* MetricNumbered(int number) {
  return number >= 1 && number <= std::ssize(kMetrics) ? &kMetrics[number - 1] : nullptr;
}

}  // namespace tutti::monitoring
