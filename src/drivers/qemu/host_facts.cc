#include "drivers/qemu/host_facts.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/strings.h"

namespace tutti::qemu {
namespace {

constexpr const char* kKvmClosed =
    "guests cannot open /dev/kvm; load kvm_intel or kvm_amd, and give the device the group kvm and mode 0660";

int UsableCores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

std::set<std::string> ParseCpuFlags(std::string_view cpuinfo) {
  for (const std::string& line : Split(cpuinfo, '\n')) {
    if (!line.starts_with("flags")) continue;
    const std::vector<std::string> flags = Words(line.substr(line.find(':') + 1));
    return {flags.begin(), flags.end()};
  }
  return {};
}

HostFacts HostFacts::OfThisHost() {
  HostFacts facts{.cores = UsableCores(), .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  const std::set<std::string> flags = ParseCpuFlags(ReadFile("/proc/cpuinfo").value_or(""));
  facts.cpu_virtualizes = flags.contains("vmx") || flags.contains("svm");
  const StatusOr<Fd> kvm = OpenFile("/dev/kvm", O_RDWR);
  struct stat device {};
  if (kvm.ok() && fstat(kvm->get(), &device) == 0) {
    if ((device.st_mode & S_IWGRP) != 0 && device.st_gid != 0) facts.kvm_group = device.st_gid;
    facts.kvm_opens = facts.kvm_group || (device.st_mode & S_IWOTH) != 0;
  }
  return facts;
}

StatusOr<AcceleratorChoice> ChooseAccelerator(std::string_view wish, const HostFacts& facts) {
  if (wish == "tcg") return AcceleratorChoice{Accelerator::kTcg, "the daemon runs with --accel tcg"};
  if (wish == "kvm") {
    if (!facts.kvm_opens) return FailedPrecondition("--accel kvm: {}, or use --accel tcg", kKvmClosed);
    return AcceleratorChoice{Accelerator::kKvm};
  }
  if (wish != "auto") return InvalidArgument("--accel is {}; it must be auto, kvm or tcg", Quote(wish));
  if (!facts.cpu_virtualizes) {
    return AcceleratorChoice{Accelerator::kTcg,
                             "the CPU shows neither vmx nor svm; enable virtualization in the firmware, or "
                             "nested virtualization on the machine below"};
  }
  if (!facts.kvm_opens) return AcceleratorChoice{Accelerator::kTcg, kKvmClosed};
  return AcceleratorChoice{Accelerator::kKvm};
}

std::string AcceleratorName(Accelerator accelerator) {
  return accelerator == Accelerator::kKvm ? "kvm" : "tcg";
}

}  // namespace tutti::qemu
