// The rules of bare-metal servers. A request claims its nodes and its network in its own transaction; the
// reconciler then makes the parts (parts.h) and boots the nodes.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/server.pb.h"

namespace tutti::servers {

// A transaction has room to claim this many.
inline constexpr int kMostNodes = 16;

// What the operator has decided about servers.
struct Policy {
  Duration check_interval_while_booting() const { return std::min<Duration>(check_interval, 1s); }

  // From power-on until a node asks for its boot script, and until it answers.
  Duration network_boot_timeout = 10min;
  Duration boot_timeout = 20min;
  // How often a leader that has booted is checked.
  Duration check_interval = 10s;
  // For a server that names no size. Zero is the image's.
  int64_t root_bytes = 0;
};

void RegisterKinds(core::Registry& kinds, const Policy& policy);

// The nodes that a server has or is getting, by name, the leader first.
std::vector<std::string> NodesOf(const v1::Server& server);

// Makes `nodes` the server's whole set; the first is the leader.
StatusOr<v1::Server> SetNodes(core::Transaction& txn, const core::Key& key,
                              const std::vector<std::string>& nodes);

// Adds a free node with the leader's cores and memory. RESOURCE_EXHAUSTED if there is none.
StatusOr<v1::Server> Grow(core::Transaction& txn, const core::Key& key);

// Gives a flat volume of the server's project to its leader, or takes it away. Each refuses a repeat.
StatusOr<v1::Server> MountVolume(core::Transaction& txn, const core::Key& key, const std::string& volume);
StatusOr<v1::Server> UnmountVolume(core::Transaction& txn, const core::Key& key, const std::string& volume);

// Replaces the server's own SSH key by `private_key`, or by a new one if that is blank.
StatusOr<v1::Server> Rekey(core::Transaction& txn, const core::Key& key, const std::string& private_key);

// For an editor. NOT_FOUND if the server has no key.
StatusOr<v1::ServerKey> GetKey(core::Reader& reader, const core::Key& key);

}  // namespace tutti::servers
