#include "base/unix_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

namespace tutti {
namespace {

constexpr size_t kLongestSocketPath = sizeof(sockaddr_un::sun_path) - 1;

// Opens a socket, and binds or connects it.
StatusOr<Fd> AttachUnixSocket(const Path& path, int (*attach)(int, const sockaddr*, socklen_t)) {
  ASSIGN_OR_RETURN(const ShortSocketPath short_path, ShortSocketPath::For(path));
  sockaddr_un address{.sun_family = AF_UNIX};
  short_path.name.copy(address.sun_path, kLongestSocketPath);
  Fd opened(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // A socket's file takes its mode from the socket, so it is never open to others.
  if (!opened.valid() || fchmod(opened.get(), 0600) != 0 ||
      attach(opened.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return ErrnoError(errno, path.native());
  }
  return opened;
}

}  // namespace

StatusOr<ShortSocketPath> ShortSocketPath::For(const Path& path) {
  if (path.native().size() <= kLongestSocketPath) return ShortSocketPath{path.native()};
  ASSIGN_OR_RETURN(Fd folder, OpenFile(path.parent_path(), O_PATH | O_DIRECTORY));
  std::string name = fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().native());
  if (name.size() > kLongestSocketPath)
    return InvalidArgument("the socket name {} is too long", path.native());
  return ShortSocketPath{std::move(name), std::move(folder)};
}

StatusOr<Fd> ListenUnix(const Path& path) {
  unlink(path.c_str());
  ASSIGN_OR_RETURN(Fd listener, AttachUnixSocket(path, bind));
  if (listen(listener.get(), SOMAXCONN) != 0) return ErrnoError(errno, path.native());
  return listener;
}

StatusOr<Fd> ConnectUnix(const Path& path) { return AttachUnixSocket(path, connect); }

}  // namespace tutti
