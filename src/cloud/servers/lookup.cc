#include "cloud/servers/lookup.h"

#include <algorithm>

#include "base/strings.h"
#include "cloud/core/cloud.h"
#include "cloud/iscsi/boot.h"
#include "tutti/v1/network.pb.h"

namespace tutti::servers {

StatusOr<v1::Server> GetServerByUid(core::Reader& reader, std::string_view uid, v1::Role role) {
  ASSIGN_OR_RETURN(const std::optional<core::Key> key, reader.FindClaim(kServerUidClaim, ToLower(uid)));
  if (key) {
    StatusOr<v1::Server> server = reader.Get<v1::Server>(*key, role);
    if (!absl::IsNotFound(server.status())) return server;
  }
  // One that only waits for its parts to go has given up its claims, but its network is not free yet.
  ASSIGN_OR_RETURN(const auto visible, reader.ListAll<v1::Server>());
  for (const v1::Server& server : visible) {
    if (server.metadata().uid() == ToLower(uid)) return reader.Get<v1::Server>(core::KeyOf(server), role);
  }
  return NotFound("server {} does not exist", Quote(uid));
}

StatusOr<std::optional<v1::Server>> FindServerOnNetwork(core::Reader& reader, const core::Key& network) {
  ASSIGN_OR_RETURN(const std::optional<core::Key> key, reader.FindClaim(kServerNetworkClaim, network.Path()));
  if (!key) return std::nullopt;
  return reader.AsSystem([&] { return reader.Find<v1::Server>(*key); });
}

const Member* LeaderOf(const v1::Server& server) {
  const auto& members = server.status().members();
  const auto found = std::ranges::find(members, kLeaderNumber, &Member::number);
  return found == members.end() ? nullptr : &*found;
}

const Member* MemberNamed(const v1::Server& server, std::string_view node) {
  for (const Member& member : server.status().members()) {
    if (member.node() == node) return &member;
  }
  return nullptr;
}

std::vector<std::string> VolumesOf(const v1::Server& server) {
  std::vector<std::string> names;
  if (server.status().target().empty()) return names;
  for (const Member& member : server.status().members()) {
    if (!member.root_volume().empty()) names.push_back(member.root_volume());
  }
  names.insert(names.end(), server.spec().volumes().begin(), server.spec().volumes().end());
  return names;
}

StatusOr<agent::NodeEndpoint> AccessTo(core::Reader& reader, const v1::Server& server,
                                       std::string_view node) {
  const std::string& name = server.metadata().name();
  if (server.status().members().empty()) return FailedPrecondition("server {} has no nodes", name);
  const Member* const member = node.empty() ? LeaderOf(server) : MemberNamed(server, node);
  if (member == nullptr) {
    return node.empty() ? Unavailable("server {} is changing its leader", name)
                        : NotFound("server {} has no node {}", name, Quote(node));
  }
  ASSIGN_OR_RETURN(const IpAddress address, IpAddress::Parse(member->address()));
  ASSIGN_OR_RETURN(const auto network,
                   reader.AsSystem([&] { return reader.Get<v1::Network>(NetworkKeyOf(server)); }));
  return agent::NodeEndpoint{
      network.metadata().number(), address,
      iscsi::CredentialsFor(reader.cloud().sealer(), server.metadata().uid(), member->node_uid())
          .agent_token};
}

}  // namespace tutti::servers
