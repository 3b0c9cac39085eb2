// This node as a part of its server: what it was told, and the files and disks that follow from that.
#pragma once

#include <mutex>
#include <set>

#include "guest/boot_facts.h"
#include "tutti/guest/agent.pb.h"

namespace tutti::guest {

// Thread-safe.
class Node {
 public:
  Node(Path root, BootFacts boot) : root_(std::move(root)), boot_(std::move(boot)) {}

  // Applies what was stored before a reboot. On a copy of another node's disk it forgets that, keys included.
  Status Resume();
  StatusOr<NodeState> Configure(const NodeConfig& config);
  NodeState State();
  NodeRecord Record();

  // Adds peers to the members or removes them, by their indexes.
  Status SetMembership(const std::set<int>& indexes, bool member);
  // It logs in until the next Configure.
  Status AddKey(const std::string& public_key);

 private:
  Status Store(NodeRecord record);
  Status Apply();
  Status WriteMembers();
  Status StartUserData();

  const Path root_;
  const BootFacts boot_;
  std::mutex mutex_;  // Guards the rest, and the files.
  NodeRecord record_;
  std::string announced_members_;
};

bool IsMember(const NodeRecord& record, const Peer& peer);

}  // namespace tutti::guest
