// Serves one window on a Unix socket, for as long as the object lives.
#pragma once

#include <set>

#include "base/files.h"
#include "blockd/io/sockets.h"
#include "blockd/nbd/session.h"

namespace tutti::blockd::nbd {

class Server {
 public:
  // `on_change` is called when a client comes or goes.
  static StatusOr<std::unique_ptr<Server>> Listen(Loop& loop, const Path& path, mode_t mode,
                                                  std::shared_ptr<Window> window,
                                                  std::function<void()> on_change);
  Server(Loop& loop, Path path, Fd listener, std::shared_ptr<Window> window, std::function<void()> on_change);
  ~Server();

  const Window& window() const { return *window_; }
  size_t connections() const { return sessions_.size(); }

 private:
  void Admit(Fd socket);

  Loop& loop_;
  Path path_;
  std::shared_ptr<Window> window_;
  std::function<void()> on_change_;
  std::set<Session*> sessions_;
  Acceptor acceptor_;
};

}  // namespace tutti::blockd::nbd
