// Provisioning networks as servers use them. A server is bound to its network from its creation to its end.
#pragma once

#include <string_view>

#include "cloud/core/transaction.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/server.pb.h"

namespace tutti::servers {

// FAILED_PRECONDITION, naming the server, if it has one.
Status CheckUnbound(core::Reader& reader, const v1::Network& network);

// FAILED_PRECONDITION unless the server is on this network. Makes its node with the uid `leader` the leader.
Status ConfirmBinding(core::Transaction& txn, const v1::Network& network, const v1::Server& server,
                      std::string_view leader);

// Starts the leases and network boot of the network's server, and returns that server.
StatusOr<v1::Server> StartNetworkBoot(core::Transaction& txn, const v1::Network& network);

}  // namespace tutti::servers
