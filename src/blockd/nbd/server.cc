#include "blockd/nbd/server.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/log.h"
#include "base/unix_socket.h"

namespace tutti::blockd::nbd {
namespace {

constexpr size_t kMaxConnections = 32;
// With the default of about 200 KiB, a large read would wait for the client several times.
constexpr int kSendBufferBytes = 2 << 20;

}  // namespace

StatusOr<std::unique_ptr<Server>> Server::Listen(Loop& loop, const Path& path, mode_t mode,
                                                 std::shared_ptr<Window> window,
                                                 std::function<void()> on_change) {
  std::error_code unreadable;
  const std::filesystem::file_status present = std::filesystem::symlink_status(path, unreadable);
  if (std::filesystem::exists(present) && !std::filesystem::is_socket(present)) {
    return AlreadyExists("{} exists and is not a socket", path.native());
  }
  ASSIGN_OR_RETURN(Fd listener, ListenUnix(path));
  auto server =
      std::make_unique<Server>(loop, path, std::move(listener), std::move(window), std::move(on_change));
  if (chmod(path.c_str(), mode) != 0) {
    return ErrnoError(errno, path.native());
  }
  return server;
}

Server::Server(Loop& loop, Path path, Fd listener, std::shared_ptr<Window> window,
               std::function<void()> on_change)
    : loop_(loop),
      path_(std::move(path)),
      window_(std::move(window)),
      on_change_(std::move(on_change)),
      acceptor_(loop, std::move(listener), [this](Fd socket) { Admit(std::move(socket)); }) {}

Server::~Server() {
  unlink(path_.c_str());
  while (!sessions_.empty()) (*sessions_.begin())->Close(OkStatus());
}

void Server::Admit(Fd socket) {
  if (sessions_.size() >= kMaxConnections) {
    return LogWarning("{} refused a client: it has {} already", path_.native(), kMaxConnections);
  }
  // The first is capped by net.core.wmem_max; the second is not, but needs privilege.
  TrySocketOption(socket.get(), SOL_SOCKET, SO_SNDBUF, kSendBufferBytes);
  TrySocketOption(socket.get(), SOL_SOCKET, SO_SNDBUFFORCE, kSendBufferBytes);
  const auto forget = [this](Session& session, const Status& why) {
    if (absl::IsInvalidArgument(why)) LogWarning("{} cut off a client: {}", path_.native(), MessageOf(why));
    sessions_.erase(&session);
    on_change_();
  };
  sessions_.insert(&Connection::Open<Session>(loop_, std::move(socket), window_, forget));
  on_change_();
}

}  // namespace tutti::blockd::nbd
