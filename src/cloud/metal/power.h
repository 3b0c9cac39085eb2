// Asking for something to be done to a node. Only its reconciler talks to its BMC; everybody else commits an
// action and waits for its outcome. Actions are done once: a node that powers itself off stays off.
#pragma once

#include <optional>

#include "cloud/metal/nodes.h"

namespace tutti::metal {

// For an editor of the node's project; INSPECT is for administrators. It replaces an action that has not
// ended. A node that a server holds is set to boot from the network whenever it is powered on or reset.
StatusOr<v1::Node> RequestAction(core::Transaction& txn, std::string_view node, v1::Node::Action action);

// Nothing while the latest action is under way. Then OK, with `status.power` up to date, or why it failed.
std::optional<Status> ActionOutcome(const v1::Node& node);

// Records, in memory, how the action with this count ended.
void EndAction(v1::Node& node, int64_t count, const Status& outcome);

}  // namespace tutti::metal
