#pragma once

#include <memory>

#include "cloud/agents/agents.h"
#include "drivers/net/guest_access.h"

namespace tutti::live {

// Each call has a connection of its own, from the router of the node's network.
std::unique_ptr<agent::Agents> MakeGrpcAgents(net::GuestAccess& network);

}  // namespace tutti::live
