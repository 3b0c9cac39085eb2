// A node is held by at most one server. The claim is in the node's own record, so two transactions that
// want the same node conflict, and the loser runs again and sees it taken. Nothing here checks the caller.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/metal/nodes.h"

namespace tutti::metal {

struct Claim {
  core::Key server;
  std::string server_uid;
  int position = 0;     // From 1, which is the leader.
  std::string address;  // May be blank until it has one.
};

// OK if a server of `project` could claim it. Otherwise FAILED_PRECONDITION says why: it is held, its
// hardware is unknown, its BMC is silent, or it is being inspected or deleted. Another project's is
// NOT_FOUND.
Status CheckClaimable(const v1::Node& node, std::string_view project);

// Claiming again for the same server changes the position and the address. It writes two keys.
StatusOr<v1::Node> ClaimNode(core::Transaction& txn, std::string_view node, const Claim& claim);

// Leaves the power as it is. Does nothing if the node is gone, or that server does not hold it.
Status ReleaseNode(core::Transaction& txn, std::string_view node, std::string_view server_uid);

// Keeps a node from the scheduler for something outside Tutti, or with no `holder` frees it again. Refused
// while one of our own servers holds it.
StatusOr<v1::Node> ReserveNode(core::Transaction& txn, std::string_view node,
                               const std::optional<v1::NodeStatus::Holder>& holder);

// The server that holds it, if one of ours does.
std::optional<core::Key> HolderOf(const v1::Node& node);

}  // namespace tutti::metal
