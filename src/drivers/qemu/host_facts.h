// What this machine can give its guests.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/status.h"
#include "drivers/qemu/guest_config.h"

namespace tutti::qemu {

// Those of the first processor in the text of /proc/cpuinfo.
std::set<std::string> ParseCpuFlags(std::string_view cpuinfo);

struct HostFacts {
  int cores = 0;
  int64_t memory_bytes = 0;
  // The CPU shows vmx or svm. Without them /dev/kvm may open and still hang a guest.
  bool cpu_virtualizes = false;
  // A process that is not root can open /dev/kvm, with `kvm_group` if that is set.
  bool kvm_opens = false;
  std::optional<gid_t> kvm_group;

  static HostFacts OfThisHost();
};

struct AcceleratorChoice {
  Accelerator accelerator = Accelerator::kTcg;
  std::string why_emulated;  // Blank under KVM.
};

// `wish` is "auto", "kvm" or "tcg".
StatusOr<AcceleratorChoice> ChooseAccelerator(std::string_view wish, const HostFacts& facts);

std::string AcceleratorName(Accelerator accelerator);

}  // namespace tutti::qemu
