#include "api/native/server_methods.h"

#include "api/native/socket_bridge.h"
#include "api/native/standard_methods.h"
#include "cloud/servers/servers.h"

namespace tutti::api {
namespace {

template <class Request>
core::Key ServerNamedIn(const Request& request) {
  return core::KeyFor<v1::Server>(request.project(), request.name());
}

std::string ServerMethod(std::string_view name) { return fmt::format("tutti.v1.ServerService.{}", name); }

std::string ServerRoute(std::string_view verb) {
  return fmt::format("/tutti/v1/projects/{{project}}/servers/{{name}}:{}", verb);
}

compute::GuestStreams::Opened OpenServerTunnel(core::Reader& reader, const servers::Dial& dial,
                                               const v1::TunnelServerRequest& request) {
  ASSIGN_OR_RETURN(const auto server, reader.Get<v1::Server>(ServerNamedIn(request), v1::EDITOR));
  ASSIGN_OR_RETURN(Fd socket, servers::DialMember(reader, dial, server, request.node(), request.port()));
  return std::make_shared<compute::GuestConnection>(std::move(socket));
}

}  // namespace

void AddServerMethods(MethodTable& table, servers::Dial dial, EventLoop& loop) {
  AddStandardMethods<v1::Server>(table);
  const Permission editor = Permission::kEditor;
  const auto grow = [](core::Transaction& txn, const v1::ActionRequest& request) {
    return servers::Grow(txn, ServerNamedIn(request));
  };
  const auto rekey = [](core::Transaction& txn, const v1::RekeyServerRequest& request) {
    return servers::Rekey(txn, ServerNamedIn(request), request.private_key());
  };
  const auto reveal_key = [](core::Reader& reader, const v1::GetRequest& request) {
    return servers::GetKey(reader, ServerNamedIn(request));
  };
  const auto tunnel = [&cloud = table.cloud(), &loop, dial = std::move(dial)](
                          const std::shared_ptr<Call>& call, const v1::TunnelServerRequest& first) {
    core::Reader reader(cloud, call->caller());
    BridgeToGuest<v1::TunnelServerRequest>(loop, call, first.data(), OpenServerTunnel(reader, dial, first));
  };
  table.Mutation<v1::ActionRequest>(ServerMethod("GrowServer"), editor, grow)
      .At("POST", ServerRoute("grow"), "*");
  table.Mutation<v1::RekeyServerRequest>(ServerMethod("RekeyServer"), editor, rekey)
      .At("POST", ServerRoute("rekey"), "*");
  table.Query<v1::GetRequest>(ServerMethod("RevealServerKey"), editor, reveal_key)
      .At("POST", ServerRoute("revealKey"), "*");
  table.Async<v1::TunnelServerRequest>(ServerMethod("TunnelServer"), editor, tunnel);
}

}  // namespace tutti::api
