// The cgroups that limit a guest's CPU and memory, in version 1 or 2.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/files.h"

namespace tutti::qemu {

// Where guests' cgroups are made. Each path is blank if the host does not offer it.
struct CgroupLayout {
  // Version 1: the daemon's own cgroups, so that guests stay within whatever contains it.
  Path cpu;
  Path memory;
  // Version 2: a folder at the top, as there a cgroup with processes can have no children.
  Path unified;

  bool limits_both() const { return !unified.empty() || (!cpu.empty() && !memory.empty()); }

  // `root` is /sys/fs/cgroup and `membership` the text of /proc/self/cgroup.
  static CgroupLayout Detect(const Path& root, std::string_view membership);
  static CgroupLayout OfThisHost();
};

struct CgroupPlan {
  Path folder;
  bool unified = false;
  std::vector<std::pair<std::string, std::string>> settings;  // A file and its contents.
};

// Leaves room for QEMU itself beside the guest's cores and memory.
std::vector<CgroupPlan> PlanCgroups(const CgroupLayout& layout, const std::string& guest_id, int cores,
                                    int64_t memory_bytes);

// Makes the cgroups, having listed them in the file `list`. Returns the descriptors that join them.
StatusOr<std::vector<Fd>> MakeCgroups(const std::vector<CgroupPlan>& plans, const Path& list);

// Removes those in the file `list`, if there is one. Their processes must have ended.
Status RemoveCgroups(const Path& list);

}  // namespace tutti::qemu
