#include "cloud/servers/subnets.h"

#include <algorithm>

#include "base/strings.h"
#include "cloud/network/machines.h"
#include "cloud/servers/lookup.h"
#include "cloud/servers/servers.h"

namespace tutti::servers {

Status CheckUnbound(core::Reader& reader, const v1::Network& network) {
  ASSIGN_OR_RETURN(const std::optional<v1::Server> server, FindServerOnNetwork(reader, core::KeyOf(network)));
  if (!server) return OkStatus();
  return FailedPrecondition("subnet {} is in use by server {}; delete that server first",
                            network.metadata().name(), server->metadata().name());
}

Status ConfirmBinding(core::Transaction& txn, const v1::Network& network, const v1::Server& server,
                      std::string_view leader) {
  if (NetworkKeyOf(server) != core::KeyOf(network)) {
    RETURN_IF_ERROR(CheckUnbound(txn, network));
    return FailedPrecondition("server {} boots from subnet {} and cannot move; create a server on this one",
                              server.metadata().name(), server.spec().network());
  }
  const auto& members = server.status().members();
  const auto member = std::ranges::find(members, ToLower(leader), &Member::node_uid);
  std::vector<std::string> nodes = NodesOf(server);
  const auto chosen = member == members.end() ? nodes.end() : std::ranges::find(nodes, member->node());
  if (chosen == nodes.end())
    return InvalidArgument("the leader {} is no node of server {}", Quote(leader), server.metadata().name());
  if (chosen == nodes.begin()) return OkStatus();
  std::rotate(nodes.begin(), chosen, chosen + 1);
  return SetNodes(txn, core::KeyOf(server), nodes).status();
}

StatusOr<v1::Server> StartNetworkBoot(core::Transaction& txn, const v1::Network& network) {
  ASSIGN_OR_RETURN(std::optional<v1::Server> server, FindServerOnNetwork(txn, core::KeyOf(network)));
  if (!server || core::IsDeleting(*server) || server->status().members().empty()) {
    return FailedPrecondition("subnet {} has no server with nodes, so there is nobody to give leases to",
                              network.metadata().name());
  }
  RETURN_IF_ERROR(network::SetLeases(txn, core::KeyOf(network), true));
  return *std::move(server);
}

}  // namespace tutti::servers
