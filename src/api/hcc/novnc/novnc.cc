#include "api/hcc/novnc/novnc.h"

#include "api/hcc/service.h"
#include "base/strings.h"
#include "hcc/novnc.pb.h"

namespace tutti::api::hcc {
namespace {

// A gateway such as Piccolo calls as an administrator, and names the user that it acts for.
StatusOr<std::string> AccountToAdmit(const core::Caller& caller, const std::string& user) {
  if (user.empty() || user == caller.name) return caller.name;
  RETURN_IF_ERROR(caller.RequireAdministrator("name another user in vnc.userID"));
  return user;
}

StatusOr<RpcNoVNC::ResControlVNC> ControlVnc(VncProxies& proxies, core::Reader& reader,
                                             const RpcNoVNC::ReqControlVNC& request) {
  const MsgType::VNC& vnc = request.vnc();
  if (vnc.serveruuid().empty()) return InvalidArgument("vnc.serverUUID is missing");
  ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(reader, vnc.serveruuid(), v1::EDITOR));
  const bool create = vnc.action() == "CREATE";
  if (!create && vnc.action() != "DELETE")
    return InvalidArgument("vnc.action is {}; it must be CREATE or DELETE", Quote(vnc.action()));
  ASSIGN_OR_RETURN(const std::string account, AccountToAdmit(reader.caller(), vnc.userid()));
  if (create && core::IsDeleting(server))
    return FailedPrecondition("server {} is being deleted", server.metadata().name());
  if (create) RETURN_IF_ERROR(servers::AccessTo(reader, server));
  const std::string& uid = server.metadata().uid();
  ASSIGN_OR_RETURN(const uint16_t port, create ? proxies.Open(uid, account) : proxies.Release(uid, account));
  RpcNoVNC::ResControlVNC response;
  response.set_port(std::to_string(port));
  return response;
}

}  // namespace

void AddNoVncMethods(MethodTable& table, VncProxies& proxies) {
  Service novnc(table, "RpcNoVNC.novnc", kNoVnc);
  novnc.Query<RpcNoVNC::ReqControlVNC>("ControlVNC", Permission::kEditor,
                                       std::bind_front(ControlVnc, std::ref(proxies)));
}

}  // namespace tutti::api::hcc
