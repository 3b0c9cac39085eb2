#include "drivers/qemu/cgroups.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::qemu {
namespace {

constexpr int64_t kCpuPeriodMicroseconds = 100'000;
constexpr const char* kVersion1Quota = "cpu.cfs_quota_us";

bool IsWritable(const Path& path) { return access(path.c_str(), W_OK) == 0; }

bool HasWord(const std::vector<std::string>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

Path OwnVersion1Cgroup(const Path& root, std::string_view membership, const char* controller) {
  for (const std::string& line : Split(membership, '\n')) {
    const std::vector<std::string> fields = Split(line, ':');
    if (fields.size() < 3 || !fields[2].starts_with('/') || !HasWord(Split(fields[1], ','), controller))
      continue;
    Path own = root / controller / Path(line.substr(line.find('/'))).relative_path();
    if (IsWritable(own / "tasks")) return own;
    // A container has its own cgroup mounted as the root.
    if (IsWritable(root / controller / "tasks")) return root / controller;
  }
  return {};
}

Status EnableControllers(const Path& parent) {
  RETURN_IF_ERROR(MakeDirectories(parent, 0755));
  for (const Path& level : {parent.parent_path(), parent}) {
    RETURN_IF_ERROR(WriteFile(level / "cgroup.subtree_control", "+cpu +memory"));
  }
  return OkStatus();
}

Status MakeCgroup(const CgroupPlan& plan) {
  if (plan.unified) RETURN_IF_ERROR(EnableControllers(plan.folder.parent_path()));
  RETURN_IF_ERROR(MakeDirectories(plan.folder, 0755));
  for (const auto& [file, value] : plan.settings) {
    const Status written = WriteFile(plan.folder / file, value);
    // Version 1 refuses a quota above the parent's, which then is the limit.
    if (file == kVersion1Quota && absl::IsInvalidArgument(written)) continue;
    RETURN_IF_ERROR(written);
  }
  return OkStatus();
}

Status RemoveCgroup(const Path& folder) {
  // The kernel lets go of an ended process a moment after it reports the end.
  for (int attempt = 0; rmdir(folder.c_str()) != 0 && errno != ENOENT; ++attempt) {
    if (errno != EBUSY || attempt == 200) return ErrnoError(errno, "removing the cgroup " + folder.native());
    std::this_thread::sleep_for(5ms);
  }
  return OkStatus();
}

}  // namespace

CgroupLayout CgroupLayout::Detect(const Path& root, std::string_view membership) {
  const std::vector<std::string> controllers = Words(ReadFile(root / "cgroup.controllers").value_or(""));
  // Only the true root has no type. A container's root holds processes, so it cannot pass controllers on
  // unless someone has emptied it and done so.
  const bool can_delegate = !PathExists(root / "cgroup.type") ||
                            HasWord(Words(ReadFile(root / "cgroup.subtree_control").value_or("")), "memory");
  if (HasWord(controllers, "cpu") && HasWord(controllers, "memory") && can_delegate && IsWritable(root)) {
    return {.unified = root / "tutti"};
  }
  return {.cpu = OwnVersion1Cgroup(root, membership, "cpu"),
          .memory = OwnVersion1Cgroup(root, membership, "memory")};
}

CgroupLayout CgroupLayout::OfThisHost() {
  return Detect("/sys/fs/cgroup", ReadFile("/proc/self/cgroup").value_or(""));
}

std::vector<CgroupPlan> PlanCgroups(const CgroupLayout& layout, const std::string& guest_id, int cores,
                                    int64_t memory_bytes) {
  const std::string name = "tutti-" + guest_id;
  // Half a core for the threads that do the guest's I/O.
  const std::string quota = std::to_string(cores * kCpuPeriodMicroseconds + kCpuPeriodMicroseconds / 2);
  // Page tables grow with the guest; the rest is for translated code, devices and disk buffers.
  const std::string memory = std::to_string(memory_bytes + memory_bytes / 32 + 512 * kMiB);
  std::vector<CgroupPlan> plans;
  if (!layout.unified.empty()) {
    const std::string cpu = fmt::format("{} {}", quota, kCpuPeriodMicroseconds);
    plans.push_back({layout.unified / name, true, {{"cpu.max", cpu}, {"memory.max", memory}}});
  }
  if (!layout.cpu.empty()) plans.push_back({layout.cpu / name, false, {{kVersion1Quota, quota}}});
  if (!layout.memory.empty())
    plans.push_back({layout.memory / name, false, {{"memory.limit_in_bytes", memory}}});
  return plans;
}

StatusOr<std::vector<Fd>> MakeCgroups(const std::vector<CgroupPlan>& plans, const Path& list) {
  // The next daemon may be in another cgroup, and could not work these out.
  std::string folders;
  for (const CgroupPlan& plan : plans) folders += plan.folder.native() + "\n";
  RETURN_IF_ERROR(WriteFile(list, folders));

  std::vector<Fd> doors;
  for (const CgroupPlan& plan : plans) {
    RETURN_IF_ERROR(Annotate(MakeCgroup(plan), "limiting its CPU and memory"));
    // The child has one thread when it joins, and "tasks" spares it the kernel's slow global lock.
    ASSIGN_OR_RETURN(doors.emplace_back(),
                     OpenFile(plan.folder / (plan.unified ? "cgroup.procs" : "tasks"), O_WRONLY));
  }
  return doors;
}

Status RemoveCgroups(const Path& list) {
  const StatusOr<std::string> folders = ReadFile(list);
  if (absl::IsNotFound(folders.status())) return OkStatus();
  RETURN_IF_ERROR(folders);
  for (const std::string& folder : Split(*folders, '\n')) {
    if (Path(folder).filename().native().starts_with("tutti-")) RETURN_IF_ERROR(RemoveCgroup(folder));
  }
  return OkStatus();
}

}  // namespace tutti::qemu
