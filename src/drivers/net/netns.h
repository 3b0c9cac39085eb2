// Network namespaces that outlive the daemon, because each is mounted on a file (its pin). No thread that
// does other work ever enters one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/files.h"

namespace tutti::net {

class Namespace {
 public:
  // Paths under /proc/sys/net, with their values.
  using Sysctls = std::vector<std::pair<std::string, std::string>>;

  // The daemon's own.
  static Namespace Host() { return Namespace(Fd()); }
  static StatusOr<std::optional<Namespace>> Find(const Path& pin);
  // Makes one with these settings. It is pinned only once it has them.
  static StatusOr<Namespace> Make(const Path& pin, const Sysctls& sysctls);
  // The kernel destroys it, with its devices, once nothing else uses it.
  static Status Unpin(const Path& pin);

  // -1 for the host's.
  int fd() const { return fd_.get(); }

  // Runs `work` inside. Sockets and devices that it opens stay there.
  Status Enter(const std::function<Status()>& work) const;
  Status Set(const Sysctls& sysctls) const;

 private:
  explicit Namespace(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
};

}  // namespace tutti::net
