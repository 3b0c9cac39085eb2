#include "drivers/net/netns.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <cerrno>
#include <thread>

namespace tutti::net {
namespace {

constexpr const char* kOwnNamespace = "/proc/thread-self/ns/net";

Status OnOwnThread(const std::function<Status()>& work) {
  Status result;
  std::thread([&] { result = work(); }).join();
  return result;
}

Status WriteSysctls(const Namespace::Sysctls& sysctls) {
  for (const auto& [name, value] : sysctls) {
    // A kernel that was started without IPv6 has none of these, and works for IPv4 networks.
    if (name.starts_with("ipv6/") && !PathExists("/proc/sys/net/ipv6")) continue;
    RETURN_IF_ERROR(WriteFile(Path("/proc/sys/net") / name, value));
  }
  return OkStatus();
}

}  // namespace

StatusOr<std::optional<Namespace>> Namespace::Find(const Path& pin) {
  if (!PathExists(pin)) return std::optional<Namespace>();
  ASSIGN_OR_RETURN(Fd fd, OpenFile(pin, O_RDONLY));
  struct statfs mounted {};
  if (fstatfs(fd.get(), &mounted) != 0) return ErrnoError(errno, "examining " + pin.string());
  if (mounted.f_type != NSFS_MAGIC) return std::optional<Namespace>();
  return std::optional(Namespace(std::move(fd)));
}

StatusOr<Namespace> Namespace::Make(const Path& pin, const Sysctls& sysctls) {
  RETURN_IF_ERROR(OpenFile(pin, O_RDONLY | O_CREAT));
  RETURN_IF_ERROR(OnOwnThread([&]() -> Status {
    if (unshare(CLONE_NEWNET) != 0) return ErrnoError(errno, "making a network namespace, which needs root");
    RETURN_IF_ERROR(WriteSysctls(sysctls));
    if (mount(kOwnNamespace, pin.c_str(), nullptr, MS_BIND, nullptr) != 0) {
      return ErrnoError(errno, "mounting a network namespace on " + pin.string());
    }
    return OkStatus();
  }));
  ASSIGN_OR_RETURN(Fd fd, OpenFile(pin, O_RDONLY));
  return Namespace(std::move(fd));
}

Status Namespace::Unpin(const Path& pin) {
  if (umount2(pin.c_str(), MNT_DETACH) != 0 && errno != EINVAL && errno != ENOENT) {
    return ErrnoError(errno, "unmounting " + pin.string());
  }
  return RemovePath(pin);
}

Status Namespace::Enter(const std::function<Status()>& work) const {
  if (!fd_.valid()) return work();
  return OnOwnThread([&] {
    return setns(fd_.get(), CLONE_NEWNET) == 0 ? work() : ErrnoError(errno, "entering a network namespace");
  });
}

Status Namespace::Set(const Sysctls& sysctls) const {
  return Enter([&] { return WriteSysctls(sysctls); });
}

}  // namespace tutti::net
