#include <algorithm>

#include "base/strings.h"
#include "cloud/servers/lookup.h"
#include "live/monitoring/probes.h"

namespace tutti::live {
namespace {

constexpr Duration kAgentTimeout = 3s;
// USER_HZ, which Linux fixes on x86.
constexpr double kTicksPerSecond = 100;

uint64_t Remainder(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

void AddCpuTimes(const guest::Counters::Cpu& cpu, monitoring::Sample& sample) {
  const auto add = [&](std::string_view metric, uint64_t ticks) {
    sample.Add(metric, static_cast<double>(ticks) / kTicksPerSecond);
  };
  add("cpu.time_active", cpu.user() + cpu.nice() + cpu.system() + cpu.irq() + cpu.softirq() + cpu.steal());
  add("cpu.time_user", cpu.user());
  add("cpu.time_nice", cpu.nice());
  add("cpu.time_system", cpu.system());
  add("cpu.time_idle", cpu.idle());
  add("cpu.time_iowait", cpu.iowait());
  add("cpu.time_irq", cpu.irq());
  add("cpu.time_softirq", cpu.softirq());
  add("cpu.time_steal", cpu.steal());
}

void AddMemoryLevels(const guest::Counters::Memory& memory, monitoring::Sample& sample) {
  const uint64_t used = Remainder(memory.total_bytes(), memory.available_bytes());
  sample.AddCount("mem.total", memory.total_bytes());
  sample.AddCount("mem.used", used);
  sample.AddCount("mem.available", memory.available_bytes());
  sample.AddCount("mem.free", memory.free_bytes());
  sample.AddCount("mem.buffered", memory.buffers_bytes());
  sample.AddCount("mem.cached", memory.cached_bytes());
  sample.AddPercent("mem.used_percent", used, memory.total_bytes());
  sample.AddPercent("mem.available_percent", memory.available_bytes(), memory.total_bytes());

  const uint64_t swapped = Remainder(memory.swap_total_bytes(), memory.swap_free_bytes());
  sample.AddCount("swap.total", memory.swap_total_bytes());
  sample.AddCount("swap.used", swapped);
  sample.AddCount("swap.free", memory.swap_free_bytes());
  sample.AddPercent("swap.used_percent", swapped, memory.swap_total_bytes());
}

void AddDeviceCounters(const guest::Counters& counters, monitoring::Sample& sample) {
  const guest::Counters::Filesystem& root = counters.root();
  sample.AddCount("disk.total", root.total_bytes(), "/");
  sample.AddCount("disk.used", root.used_bytes(), "/");
  sample.AddCount("disk.free", root.free_bytes(), "/");
  sample.AddPercent("disk.used_percent", root.used_bytes(), root.used_bytes() + root.free_bytes(), "/");
  for (int i = 0; i < std::min(counters.disks_size(), monitoring::kMostDevices); ++i) {
    const guest::Counters::Disk& disk = counters.disks(i);
    sample.AddCount("diskio.reads", disk.reads(), disk.name());
    sample.AddCount("diskio.writes", disk.writes(), disk.name());
    sample.AddCount("diskio.read_bytes", disk.read_bytes(), disk.name());
    sample.AddCount("diskio.write_bytes", disk.written_bytes(), disk.name());
  }
  for (int i = 0; i < std::min(counters.nics_size(), monitoring::kMostDevices); ++i) {
    const guest::Counters::Nic& nic = counters.nics(i);
    sample.AddCount("net.bytes_recv", nic.received_bytes(), nic.name());
    sample.AddCount("net.bytes_sent", nic.sent_bytes(), nic.name());
    sample.AddCount("net.packets_recv", nic.received_packets(), nic.name());
    sample.AddCount("net.packets_sent", nic.sent_packets(), nic.name());
  }
}

}  // namespace

monitoring::Sample SampleOf(const guest::Counters& counters) {
  monitoring::Sample sample;
  AddCpuTimes(counters.cpu(), sample);
  AddMemoryLevels(counters.memory(), sample);
  AddDeviceCounters(counters, sample);
  sample.AddCount("system.n_cpus", counters.cpu_count());
  sample.Add("system.uptime", counters.uptime_seconds());
  sample.Add("system.load1", counters.load1());
  sample.Add("system.load5", counters.load5());
  sample.Add("system.load15", counters.load15());
  sample.AddCount("processes.total", counters.processes());
  sample.AddCount("processes.running", counters.processes_running());
  sample.AddCount("processes.blocked", counters.processes_blocked());
  sample.AddCount("kernel.context_switches", counters.context_switches());
  sample.AddCount("kernel.interrupts", counters.interrupts());
  sample.AddCount("kernel.processes_forked", counters.forks());
  return sample;
}

Probe ServerProbe(agent::Agents& agents) {
  return [&agents](core::Reader& reader, const core::Key& key) -> StatusOr<Measurement> {
    ASSIGN_OR_RETURN(const auto server, reader.Get<v1::Server>(key));
    ASSIGN_OR_RETURN(const agent::NodeEndpoint leader, servers::AccessTo(reader, server));
    ASSIGN_OR_RETURN(const guest::Counters counters, agents.GetCounters(leader, kAgentTimeout));
    return Measurement{Abbreviate(counters.boot_id(), 64), SampleOf(counters)};
  };
}

}  // namespace tutti::live
