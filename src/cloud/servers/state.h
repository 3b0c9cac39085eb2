// A server's state, as a function of what its BMCs and its leader are seen to do.
#pragma once

#include <vector>

#include "cloud/servers/record.h"
#include "cloud/servers/servers.h"
#include "tutti/v1/node.pb.h"

namespace tutti::servers {

// Whether its members are not yet the nodes of its spec, booted and in their roles.
bool IsChangingNodes(const v1::Server& server);

// `nodes` are those of its members, in their order.
v1::Server::State StateOf(const v1::Server& server, const Record& record, const std::vector<v1::Node>& nodes,
                          const Policy& policy, Time now);

void EnterState(v1::ServerStatus& status, v1::Server::State state, Time now);

}  // namespace tutti::servers
