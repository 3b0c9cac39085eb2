// Viola's actions. They are a fixed set, and no text of a request reaches a program.
#pragma once

#include "guest/node.h"
#include "hcc/types.pb.h"

namespace tutti::guest {

// The nodes that an action is for. Only those of this server are ever contacted, whatever the range.
StatusOr<std::vector<Peer>> SelectPeers(const NodeConfig& config, const MsgType::HccAction& action);

// Returns the action's result: "Running", or for a new SSH key its private half, which the daemon keeps.
StatusOr<std::string> RunAction(Node& node, const MsgType::Action& action);

}  // namespace tutti::guest
