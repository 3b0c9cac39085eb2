#include <algorithm>

#include "cloud/compute/ports.h"
#include "cloud/core/timestamps.h"
#include "drivers/net/tap_counters.h"
#include "drivers/qemu/guest_usage.h"
#include "live/monitoring/probes.h"

namespace tutti::live {
namespace {

void AddGuestUsage(const v1::Vm& vm, const qemu::GuestUsage& usage, monitoring::Sample& sample) {
  sample.AddCount("system.n_cpus", vm.status().cores());
  sample.Add("cpu.time_user", usage.user_seconds);
  sample.Add("cpu.time_system", usage.system_seconds);
  sample.Add("cpu.time_active", usage.user_seconds + usage.system_seconds);

  const int64_t total = vm.status().memory_bytes();
  const int64_t used = std::min(usage.resident_bytes, total);
  sample.AddCount("mem.total", total);
  sample.AddCount("mem.used", used);
  sample.AddCount("mem.available", total - used);
  sample.AddPercent("mem.used_percent", used, total);
  sample.AddPercent("mem.available_percent", total - used, total);

  for (const auto& [name, disk] : usage.disks) {
    sample.AddCount("diskio.reads", disk.reads, name);
    sample.AddCount("diskio.writes", disk.writes, name);
    sample.AddCount("diskio.read_bytes", disk.read_bytes, name);
    sample.AddCount("diskio.write_bytes", disk.written_bytes, name);
  }
}

Status AddPortTraffic(core::Reader& reader, const v1::Vm& vm, const net::Settings& networks,
                      monitoring::Sample& sample) {
  ASSIGN_OR_RETURN(const std::vector<compute::PortOnNetwork> ports, compute::LoadPorts(reader, vm));
  for (const auto& [port, network] : ports) {
    ASSIGN_OR_RETURN(const std::optional<net::TapCounters> tap,
                     net::ReadTapCounters(networks, network.metadata().number(), port.metadata().number()));
    if (!tap) continue;
    const std::string& name = port.metadata().name();
    sample.AddCount("net.bytes_recv", tap->received_bytes, name);
    sample.AddCount("net.bytes_sent", tap->sent_bytes, name);
    sample.AddCount("net.packets_recv", tap->received_packets, name);
    sample.AddCount("net.packets_sent", tap->sent_packets, name);
  }
  return OkStatus();
}

}  // namespace

Probe VmProbe(Path guests, net::Settings networks) {
  return [guests = std::move(guests), networks = std::move(networks)](
             core::Reader& reader, const core::Key& key) -> StatusOr<Measurement> {
    ASSIGN_OR_RETURN(const auto vm, reader.Get<v1::Vm>(key));
    if (vm.status().cores() == 0) return Unavailable("the guest does not run");
    Measurement measured;
    // The taps first: QEMU may be slow to answer, and the figures should be of one instant.
    RETURN_IF_ERROR(AddPortTraffic(reader, vm, networks, measured.sample));
    ASSIGN_OR_RETURN(const qemu::GuestUsage usage,
                     qemu::ReadGuestUsage(qemu::GuestFolder(guests / vm.metadata().uid())));
    measured.run = usage.run;
    AddGuestUsage(vm, usage, measured.sample);
    measured.sample.AddCount("system.uptime",
                             (reader.now() - core::FromTimestamp(vm.status().start_time())) / 1s);
    return measured;
  };
}

}  // namespace tutti::live
