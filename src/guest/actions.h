// Viola's actions. They are a fixed set, and no text of a request reaches a program.
#pragma once

#include "guest/node.h"
#include "hcc/types.pb.h"

namespace tutti::guest {

// Returns the action's result: "Running", or for a new SSH key its private half, which the daemon keeps.
StatusOr<std::string> RunAction(Node& node, const MsgType::Action& action);

}  // namespace tutti::guest
