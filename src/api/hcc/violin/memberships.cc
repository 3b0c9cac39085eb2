// Which nodes a server has. The original's ServerNode is a bare record; here it is the membership itself.
#include <algorithm>

#include "api/hcc/violin/shared.h"
#include "api/transport/read_only.h"
#include "base/strings.h"
#include "cloud/metal/nodes.h"
#include "cloud/servers/lookup.h"
#include "cloud/servers/servers.h"

namespace tutti::api::hcc::violin {
namespace {

using servers::Member;

struct Membership {
  v1::Server server;
  Member member;
};

MsgType::ServerNode ShowMember(const v1::Server& server, const Member& member) {
  MsgType::ServerNode shown;
  shown.set_uuid(member.uid());
  shown.set_serveruuid(server.metadata().uid());
  shown.set_nodeuuid(member.node_uid());
  *shown.mutable_created_at() = member.create_time();
  return shown;
}

template <class Response>
Response ReplyWithMember(const v1::Server& server, const Member& member) {
  Response response;
  *response.mutable_server_node() = ShowMember(server, member);
  return response;
}

// The leader first, and without those that are on their way out.
std::vector<Member> StayingMembers(const v1::Server& server) {
  std::vector<Member> members;
  for (const std::string& node : servers::NodesOf(server)) {
    if (const Member* member = servers::MemberNamed(server, node)) members.push_back(*member);
  }
  return members;
}

StatusOr<Membership> MembershipByUuid(core::Reader& reader, const std::string& uuid) {
  if (uuid.empty()) return InvalidArgument("the UUID of the server node is missing");
  ASSIGN_OR_RETURN(const auto all, reader.ListAll<v1::Server>());
  for (const v1::Server& server : all) {
    for (const Member& member : StayingMembers(server)) {
      if (member.uid() == ToLower(uuid)) return Membership{server, member};
    }
  }
  return NotFound("server node {} does not exist", Quote(uuid));
}

// In the original, a server that does not exist just has no nodes.
StatusOr<v1::Server> ServerOrBlank(core::Reader& reader, const std::string& uuid, v1::Role role) {
  StatusOr<v1::Server> server = ServerByUuid(reader, uuid, role);
  return absl::IsNotFound(server.status()) ? v1::Server() : std::move(server);
}

StatusOr<RpcViolin::ResUpdateServerNodes> UpdateServerNodes(core::Transaction& txn,
                                                            const RpcViolin::ReqUpdateServerNodes& request) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerByUuid(txn, request.serveruuid(), v1::EDITOR));
  RETURN_IF_ERROR(NoteUser(txn, server, request.token()));
  std::vector<std::string> nodes;
  for (const std::string& uuid : SplitSelectedNodes(request.selectednodes())) {
    ASSIGN_OR_RETURN(const v1::Node node, WithCode(metal::GetNodeByUid(txn, uuid), kNoNodes));
    nodes.push_back(node.metadata().name());
  }
  if (nodes.empty()) return InvalidArgument("selectedNodes is empty; list node UUIDs, the leader's first");
  return ReplyWithServer<RpcViolin::ResUpdateServerNodes>(txn,
                                                          servers::SetNodes(txn, core::KeyOf(server), nodes));
}

StatusOr<RpcViolin::ResScaleUpServer> ScaleUpServer(core::Transaction& txn,
                                                    const RpcViolin::ReqScaleUpServer& request) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerByUuid(txn, request.serveruuid(), v1::EDITOR));
  RETURN_IF_ERROR(NoteUser(txn, server, request.token()));
  return ReplyWithServer<RpcViolin::ResScaleUpServer>(txn, servers::Grow(txn, core::KeyOf(server)));
}

StatusOr<RpcViolin::ResCreateServerNode> CreateServerNode(core::Transaction& txn,
                                                          const RpcViolin::ReqCreateServerNode& request) {
  const MsgType::ServerNode& asked = request.server_node();
  ASSIGN_OR_RETURN(const v1::Server server, ServerByUuid(txn, asked.serveruuid(), v1::EDITOR));
  if (asked.nodeuuid().empty()) return InvalidArgument("server_node.nodeUUID is missing");
  RETURN_IF_ERROR(CheckReadOnly(asked, MsgType::ServerNode(), {"UUID", "created_at"}));
  ASSIGN_OR_RETURN(const v1::Node node, WithCode(metal::GetNodeByUid(txn, asked.nodeuuid()), kNoNodes));
  const std::string& name = node.metadata().name();
  std::vector<std::string> nodes = servers::NodesOf(server);
  // Not the original's 102046, which its own clients crash on.
  if (std::ranges::count(nodes, name) > 0)
    return AlreadyExists("node {} is in server {} already", name, server.metadata().name());
  nodes.push_back(name);
  ASSIGN_OR_RETURN(const v1::Server changed, servers::SetNodes(txn, core::KeyOf(server), nodes));
  return ReplyWithMember<RpcViolin::ResCreateServerNode>(changed, *servers::MemberNamed(changed, name));
}

StatusOr<RpcViolin::ResGetServerNode> GetServerNode(core::Reader& reader,
                                                    const RpcViolin::ReqGetServerNode& request) {
  ASSIGN_OR_RETURN(const Membership found, MembershipByUuid(reader, request.uuid()));
  return ReplyWithMember<RpcViolin::ResGetServerNode>(found.server, found.member);
}

StatusOr<RpcViolin::ResGetServerNodeList> GetServerNodeList(core::Reader& reader,
                                                            const RpcViolin::ReqGetServerNodeList& request) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerOrBlank(reader, request.serveruuid(), v1::VIEWER));
  RpcViolin::ResGetServerNodeList response;
  for (const Member& member : StayingMembers(server))
    *response.add_server_node() = ShowMember(server, member);
  return response;
}

StatusOr<RpcViolin::ResGetServerNodeNum> GetServerNodeNum(core::Reader& reader,
                                                          const RpcViolin::ReqGetServerNodeNum& request) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerOrBlank(reader, request.serveruuid(), v1::VIEWER));
  RpcViolin::ResGetServerNodeNum response;
  response.set_num(std::ssize(StayingMembers(server)));
  return response;
}

StatusOr<RpcViolin::ResDeleteServerNode> DeleteServerNode(core::Transaction& txn,
                                                          const RpcViolin::ReqDeleteServerNode& request) {
  ASSIGN_OR_RETURN(const Membership found, MembershipByUuid(txn, request.uuid()));
  std::vector<std::string> nodes = servers::NodesOf(found.server);
  std::erase(nodes, found.member.node());
  RETURN_IF_ERROR(servers::SetNodes(txn, core::KeyOf(found.server), nodes));
  return ReplyWithMember<RpcViolin::ResDeleteServerNode>(found.server, found.member);
}

StatusOr<RpcViolin::ResDeleteServerNodeByServerUUID> DeleteEveryServerNode(
    core::Transaction& txn, const RpcViolin::ReqDeleteServerNodeByServerUUID& request) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerOrBlank(txn, request.serveruuid(), v1::EDITOR));
  if (!servers::NodesOf(server).empty()) RETURN_IF_ERROR(servers::SetNodes(txn, core::KeyOf(server), {}));
  RpcViolin::ResDeleteServerNodeByServerUUID response;
  response.set_serveruuid(request.serveruuid());
  return response;
}

}  // namespace

std::vector<std::string> SplitSelectedNodes(std::string_view text) {
  return Words(ReplaceAll(text, ",", " "));
}

void AddMembershipMethods(Service& service) {
  const Permission editor = Permission::kEditor;
  const Permission reader = Permission::kSignedIn;
  const ErrorCodes change{.exists = kOperationFailed, .conflict = kOperationFailed, .exhausted = kNoNodes};
  service.Mutation<RpcViolin::ReqUpdateServerNodes>("UpdateServerNodes", editor, UpdateServerNodes, change);
  service.Mutation<RpcViolin::ReqScaleUpServer>("ScaleUpServer", editor, ScaleUpServer, change);
  service.Mutation<RpcViolin::ReqCreateServerNode>("CreateServerNode", editor, CreateServerNode, change);
  service.Query<RpcViolin::ReqGetServerNode>("GetServerNode", reader, GetServerNode);
  service.Query<RpcViolin::ReqGetServerNodeList>("GetServerNodeList", reader, GetServerNodeList);
  service.Query<RpcViolin::ReqGetServerNodeNum>("GetServerNodeNum", reader, GetServerNodeNum);
  service.Mutation<RpcViolin::ReqDeleteServerNode>("DeleteServerNode", editor, DeleteServerNode,
                                                   {.not_found = kViolin.bad_request});
  service.Mutation<RpcViolin::ReqDeleteServerNodeByServerUUID>("DeleteServerNodeByServerUUID", editor,
                                                               DeleteEveryServerNode, change);
}

}  // namespace tutti::api::hcc::violin
