#include "guest/hardware.h"

#include <set>

#include "base/units.h"
#include "drivers/procfs/kernel_files.h"

namespace tutti::guest {
namespace {

// More than firmware keeps for itself on a small machine.
constexpr int64_t kMemoryStep = 64 * kMiB;

void FindProcessors(const Path& root, Hardware& hardware) {
  std::set<std::string> sockets;
  std::set<std::pair<std::string, std::string>> cores;
  std::string socket;
  for (const std::string& line : Split(ReadValue(root / "proc/cpuinfo"), '\n')) {
    const size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string_view key = Trim(std::string_view(line).substr(0, colon));
    const std::string value = Printable(Trim(std::string_view(line).substr(colon + 1)));
    if (key == "processor") hardware.set_threads(hardware.threads() + 1);
    if (key == "vendor_id") hardware.set_cpu_vendor(value);
    if (key == "model name") hardware.set_cpu_model(value);
    if (key == "physical id") sockets.insert(socket = value);
    if (key == "core id") cores.emplace(socket, value);
  }
  hardware.set_sockets(std::max(1, static_cast<int>(sockets.size())));
  hardware.set_cores(cores.empty() ? hardware.threads() : static_cast<int>(cores.size()));
}

// /proc/meminfo leaves out what the kernel has taken, and so differs from kernel to kernel.
int64_t InstalledMemory(const Path& root) {
  const Path map = root / "sys/firmware/memmap";
  int64_t bytes = 0;
  for (const std::string& entry : NamesIn(map)) {
    if (ReadValue(map / entry / "type") != "System RAM") continue;
    const auto bound = [&](const char* name) {
      return std::strtoll(ReadValue(map / entry / name).c_str(), nullptr, 16);
    };
    bytes += bound("end") - bound("start") + 1;
  }
  if (bytes == 0) bytes = NumberAt(ReadTable(root / "proc/meminfo")["MemTotal"], 1) * kKiB;
  return (bytes + kMemoryStep - 1) / kMemoryStep * kMemoryStep;
}

void FindCards(const Path& root, Hardware& hardware) {
  for (const std::string& name : NamesIn(root / "sys/class/net")) {
    const Path folder = root / "sys/class/net" / name;
    if (!PathExists(folder / "device")) continue;
    Hardware::Nic& nic = *hardware.add_nics();
    nic.set_name(Printable(name));
    nic.set_mac_address(ReadValue(folder / "address"));
    nic.set_speed_mbps(std::max<int64_t>(0, ParseInt(ReadValue(folder / "speed")).value_or(0)));
    std::error_code unknown;
    nic.set_driver(std::filesystem::read_symlink(folder / "device/driver", unknown).filename().string());
  }
}

}  // namespace

StatusOr<Hardware> ReadHardware(const Path& root) {
  Hardware hardware;
  FindProcessors(root, hardware);
  hardware.set_memory_bytes(InstalledMemory(root));
  FindCards(root, hardware);
  if (hardware.threads() == 0 || hardware.memory_bytes() == 0) {
    return Unavailable("the kernel describes no processors or no memory");
  }
  return hardware;
}

}  // namespace tutti::guest
