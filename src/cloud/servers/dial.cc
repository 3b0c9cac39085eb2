#include "cloud/servers/dial.h"

namespace tutti::servers {

StatusOr<Fd> DialMember(core::Reader& reader, const Dial& dial, const v1::Server& server,
                        std::string_view node, int port) {
  if (port < 1 || port > UINT16_MAX)
    return InvalidArgument("port is {}; it must be from 1 to {}", port, UINT16_MAX);
  ASSIGN_OR_RETURN(const agent::NodeEndpoint endpoint, AccessTo(reader, server, node));
  const std::string& name = server.metadata().name();
  const Member& member = node.empty() ? *LeaderOf(server) : *MemberNamed(server, node);
  if (member.stage() != Member::JOINED)
    return Unavailable("node {} of server {} has not booted", member.node(), name);
  if (server.status().state() == v1::Server::STOPPED)
    return FailedPrecondition("the nodes of server {} are off; power them on first", name);
  return dial(endpoint, static_cast<uint16_t>(port));
}

}  // namespace tutti::servers
