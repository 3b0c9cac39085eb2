// Keeps in touch with a server's nodes: tells each its role, its peers and its keys, tries the leader's
// ports, and records the state that follows. The calls are a job, so a silent node holds up no pass.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cloud/servers/dial.h"
#include "cloud/servers/record.h"
#include "cloud/servers/servers.h"
#include "reconcile/framework/reconciler.h"
#include "tutti/v1/node.pb.h"

namespace tutti::reconcile {

// What it takes to reach nodes.
struct NodeLinks {
  agent::Agents& agents;
  servers::Dial dial;
};

// A server and its surroundings at one moment.
struct ServerView {
  static StatusOr<ServerView> Read(core::Reader& reader, const core::Key& key);

  const v1::Node& NodeOf(const servers::Member& member) const;

  v1::Server server;
  servers::Record record;
  std::vector<v1::Node> nodes;  // Those of the members, in their order.
  // The uids of the members whose agents have all that they should be told.
  std::set<std::string> informed;
  // A visit has just ended, so a node's silence is a fact and not only the daemon's absence.
  bool just_visited = false;
};

// Returns the view with what it has recorded.
StatusOr<ServerView> ObserveServer(Pass& pass, const NodeLinks& links, const servers::Policy& policy);

}  // namespace tutti::reconcile
