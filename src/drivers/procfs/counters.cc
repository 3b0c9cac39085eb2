#include "drivers/procfs/counters.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>

#include "base/units.h"
#include "drivers/procfs/kernel_files.h"

namespace tutti::guest {
namespace {

// The unit of a disk's statistics, whatever its own sectors are.
constexpr int64_t kStatisticsSector = 512;

double DecimalAt(const std::vector<std::string>& words, size_t index) {
  return index < words.size() ? std::strtod(words[index].c_str(), nullptr) : 0;
}

void CountLoad(Counters& counters) {
  const std::vector<std::string> names = NamesIn("/proc");
  counters.set_processes(std::count_if(names.begin(), names.end(),
                                       [](const std::string& name) { return ParseInt(name).has_value(); }));
  const std::vector<std::string> load = Words(ReadValue("/proc/loadavg"));
  counters.set_load1(DecimalAt(load, 0));
  counters.set_load5(DecimalAt(load, 1));
  counters.set_load15(DecimalAt(load, 2));
}

void CountMemory(Counters::Memory& memory) {
  auto table = ReadTable("/proc/meminfo");
  const auto bytes = [&](const char* name) { return NumberAt(table[name], 1) * kKiB; };
  memory.set_total_bytes(bytes("MemTotal"));
  memory.set_free_bytes(bytes("MemFree"));
  memory.set_available_bytes(bytes("MemAvailable"));
  memory.set_buffers_bytes(bytes("Buffers"));
  memory.set_cached_bytes(bytes("Cached"));
  memory.set_swap_total_bytes(bytes("SwapTotal"));
  memory.set_swap_free_bytes(bytes("SwapFree"));
}

void CountDevices(const Path& root, Counters& counters) {
  for (const std::string& name : NamesIn(root / "sys/block")) {
    const Path folder = root / "sys/block" / name;
    if (!PathExists(folder / "device"))
      continue;  // Loop and mapped devices would count the same bytes again.
    const std::vector<std::string> stat = Words(ReadValue(folder / "stat"));
    Counters::Disk& disk = *counters.add_disks();
    disk.set_name(name);
    disk.set_reads(NumberAt(stat, 0));
    disk.set_read_bytes(NumberAt(stat, 2) * kStatisticsSector);
    disk.set_writes(NumberAt(stat, 4));
    disk.set_written_bytes(NumberAt(stat, 6) * kStatisticsSector);
  }
  for (const std::string& name : NamesIn(root / "sys/class/net")) {
    const Path folder = root / "sys/class/net" / name / "statistics";
    if (name == "lo" || !PathExists(folder)) continue;
    const auto count = [&](const char* file) { return ParseInt(ReadValue(folder / file)).value_or(0); };
    Counters::Nic& nic = *counters.add_nics();
    nic.set_name(Printable(name));
    nic.set_received_bytes(count("rx_bytes"));
    nic.set_sent_bytes(count("tx_bytes"));
    nic.set_received_packets(count("rx_packets"));
    nic.set_sent_packets(count("tx_packets"));
  }
}

}  // namespace

void CountProcessor(const Path& file, Counters& counters) {
  auto stat = ReadTable(file);
  counters.set_cpu_count(static_cast<int>(std::count_if(stat.begin(), stat.end(), [](const auto& row) {
    return row.first.starts_with("cpu") && row.first != "cpu";
  })));
  const std::vector<std::string>& ticks = stat["cpu"];
  Counters::Cpu& cpu = *counters.mutable_cpu();
  cpu.set_user(NumberAt(ticks, 1));
  cpu.set_nice(NumberAt(ticks, 2));
  cpu.set_system(NumberAt(ticks, 3));
  cpu.set_idle(NumberAt(ticks, 4));
  cpu.set_iowait(NumberAt(ticks, 5));
  cpu.set_irq(NumberAt(ticks, 6));
  cpu.set_softirq(NumberAt(ticks, 7));
  cpu.set_steal(NumberAt(ticks, 8));
  counters.set_context_switches(NumberAt(stat["ctxt"], 1));
  counters.set_interrupts(NumberAt(stat["intr"], 1));
  counters.set_forks(NumberAt(stat["processes"], 1));
  counters.set_processes_running(NumberAt(stat["procs_running"], 1));
  counters.set_processes_blocked(NumberAt(stat["procs_blocked"], 1));
}

StatusOr<Counters> ReadCounters(const Path& root) {
  Counters counters;
  counters.set_boot_id(BootId());
  counters.set_uptime_seconds(DecimalAt(Words(ReadValue("/proc/uptime")), 0));
  CountProcessor("/proc/stat", counters);
  CountLoad(counters);
  CountMemory(*counters.mutable_memory());
  CountDevices(root, counters);
  struct statvfs space {};
  if (statvfs(root.c_str(), &space) != 0) return ErrnoError(errno, "measuring the root file system");
  counters.mutable_root()->set_total_bytes(space.f_blocks * space.f_frsize);
  counters.mutable_root()->set_free_bytes(space.f_bavail * space.f_frsize);
  counters.mutable_root()->set_used_bytes((space.f_blocks - space.f_bfree) * space.f_frsize);
  return counters;
}

}  // namespace tutti::guest
