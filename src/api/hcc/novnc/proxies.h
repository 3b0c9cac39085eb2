// WebSocket proxies to the VNC ports of servers' leaders: a TLS listener of its own for each server, since
// ControlVNC's reply has room for nothing but a port. They live in memory, and end with the daemon.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "api/http/server.h"
#include "cloud/core/cloud.h"
#include "cloud/network/policy.h"
#include "cloud/servers/dial.h"

namespace tutti::api::hcc {

// Thread-safe. The methods block briefly, and are not for the event loop.
class VncProxies {
 public:
  // `listener` gives the address, certificate and limits of the daemon's own HTTP listener.
  VncProxies(core::Cloud& cloud, EventLoop& loop, servers::Dial dial, network::PortRange ports,
             std::function<http::ServerOptions()> listener);
  ~VncProxies();

  // Starts or shares a server's proxy, adds a reference for `account`, and returns the port. A proxy admits
  // the tokens of administrators, and of accounts that hold a reference and may still edit the server.
  StatusOr<uint16_t> Open(const std::string& server_uid, const std::string& account);
  // Drops one of the account's references; the last of all closes the proxy and cuts its connections.
  StatusOr<uint16_t> Release(const std::string& server_uid, const std::string& account);
  // Whatever references there are. No error if there is no proxy.
  void Close(const std::string& server_uid);

 private:
  struct Proxy;

  StatusOr<std::unique_ptr<Proxy>> Listen(const std::string& server_uid);
  StatusOr<http::Reply> Admit(const std::string& server_uid, uint16_t port, const http::Request& request);
  bool HoldsReference(const std::string& server_uid, const std::string& account);

  core::Cloud& cloud_;
  EventLoop& loop_;
  const servers::Dial dial_;
  const network::PortRange ports_;
  const std::function<http::ServerOptions()> listener_;
  // Guards proxies_. A proxy is destroyed outside it, as that waits for handlers that take it.
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Proxy>> proxies_;
};

}  // namespace tutti::api::hcc
