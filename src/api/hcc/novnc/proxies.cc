#include "api/hcc/novnc/proxies.h"

#include <algorithm>

#include "api/transport/dispatcher.h"
#include "cloud/iam/tokens.h"

namespace tutti::api::hcc {
namespace {

// Ports that other programs have are skipped, but an error that no port escapes must end the search.
constexpr int kMostPortsTried = 64;

void RefuseOtherMethods(const std::shared_ptr<http::Exchange>& exchange) {
  exchange->Respond(http::ErrorResponse(NotFound("this port serves only a VNC WebSocket")));
}

}  // namespace

struct VncProxies::Proxy {
  std::map<std::string, int64_t> references;  // By account; none is zero.
  http::Routes routes;
  std::unique_ptr<http::Server> listener;
};

VncProxies::VncProxies(core::Cloud& cloud, EventLoop& loop, servers::Dial dial, network::PortRange ports,
                       std::function<http::ServerOptions()> listener)
    : cloud_(cloud), loop_(loop), dial_(std::move(dial)), ports_(ports), listener_(std::move(listener)) {}

VncProxies::~VncProxies() {
  std::map<std::string, std::unique_ptr<Proxy>> closing;
  const std::lock_guard lock(mutex_);
  closing.swap(proxies_);
}

StatusOr<uint16_t> VncProxies::Open(const std::string& server_uid, const std::string& account) {
  const std::lock_guard lock(mutex_);
  if (!proxies_.contains(server_uid)) {
    ASSIGN_OR_RETURN(std::unique_ptr<Proxy> started, Listen(server_uid));
    proxies_[server_uid] = std::move(started);
  }
  Proxy& proxy = *proxies_[server_uid];
  ++proxy.references[account];
  return proxy.listener->port();
}

StatusOr<uint16_t> VncProxies::Release(const std::string& server_uid, const std::string& account) {
  std::unique_ptr<Proxy> closing;
  const std::lock_guard lock(mutex_);
  const auto found = proxies_.find(server_uid);
  if (found == proxies_.end() || !found->second->references.contains(account))
    return NotFound("you have no VNC proxy open to server {}", server_uid);
  Proxy& proxy = *found->second;
  if (--proxy.references[account] == 0) proxy.references.erase(account);
  if (proxy.references.empty()) closing = std::move(proxies_.extract(found).mapped());
  return proxy.listener->port();
}

void VncProxies::Close(const std::string& server_uid) {
  std::unique_ptr<Proxy> closing;
  const std::lock_guard lock(mutex_);
  if (auto entry = proxies_.extract(server_uid)) closing = std::move(entry.mapped());
}

StatusOr<std::unique_ptr<VncProxies::Proxy>> VncProxies::Listen(const std::string& server_uid) {
  http::ServerOptions options = listener_();
  Status last_error = ResourceExhausted("every port has a proxy");
  int tried = 0;
  for (int candidate = ports_.last; candidate >= ports_.first && tried < kMostPortsTried; --candidate) {
    const auto port = static_cast<uint16_t>(candidate);
    const auto has_port = [port](const auto& entry) { return entry.second->listener->port() == port; };
    if (std::ranges::any_of(proxies_, has_port)) continue;
    ++tried;
    auto proxy = std::make_unique<Proxy>();
    proxy->routes.Add("GET", "/", std::bind_front(&VncProxies::Admit, this, server_uid, port));
    options.listen.port = port;
    auto listener = http::Server::Start(loop_, options, proxy->routes, RefuseOtherMethods);
    if (listener.ok()) {
      proxy->listener = *std::move(listener);
      return proxy;
    }
    last_error = listener.status();
  }
  return ResourceExhausted("no port of --vnc-ports {} is free: {}", ports_.ToString(), MessageOf(last_error));
}

StatusOr<http::Reply> VncProxies::Admit(const std::string& server_uid, uint16_t port,
                                        const http::Request& request) {
  // A browser cannot set headers on a WebSocket, hence the query.
  std::string token = TokenFrom(request.Header("authorization"), "");
  if (token.empty()) token = request.Query("token");
  if (token.empty()) return Unauthenticated("send your token, as \"Authorization: Bearer\" or in ?token=");
  core::Reader stranger(cloud_, {});
  ASSIGN_OR_RETURN(const core::Caller caller, iam::Authenticate(stranger, token));
  if (!caller.administrator && !HoldsReference(server_uid, caller.name))
    return PermissionDenied("this proxy was opened by somebody else; call ControlVNC yourself");
  if (request.path != fmt::format("/{}_{}", server_uid, port) || !request.is_websocket)
    return NotFound("open a WebSocket at /SERVER-UUID_PORT");
  core::Reader reader(cloud_, caller);
  ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(reader, server_uid, v1::EDITOR));
  ASSIGN_OR_RETURN(Fd screen, servers::DialMember(reader, dial_, server, "", servers::kVncPort));
  return http::WebSocketBridge{std::move(screen)};
}

bool VncProxies::HoldsReference(const std::string& server_uid, const std::string& account) {
  const std::lock_guard lock(mutex_);
  const auto found = proxies_.find(server_uid);
  return found != proxies_.end() && found->second->references.contains(account);
}

}  // namespace tutti::api::hcc
