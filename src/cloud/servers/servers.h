// The rules of bare-metal servers. A request claims its nodes and its network in its own transaction; the
// reconciler then makes the parts (parts.h) and boots the nodes.
#pragma once

#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/server.pb.h"

namespace tutti::servers {

// A transaction has room to claim this many.
inline constexpr int kMostNodes = 16;

struct Patience {
  // From power-on until a node asks for its boot script, and until it answers.
  Duration network_boot = 10min;
  Duration boot = 20min;
};

void RegisterKinds(core::Registry& kinds, const Patience& patience);

// The nodes that a server has or is getting, by name, the leader first.
std::vector<std::string> NodesOf(const v1::Server& server);

// Makes `nodes` the server's whole set; the first is the leader.
StatusOr<v1::Server> SetNodes(core::Transaction& txn, const core::Key& key,
                              const std::vector<std::string>& nodes);

// Adds a free node with the leader's cores and memory. RESOURCE_EXHAUSTED if there is none.
StatusOr<v1::Server> Grow(core::Transaction& txn, const core::Key& key);

// Replaces the server's own SSH key by `private_key`, or by a new one if that is blank.
StatusOr<v1::Server> Rekey(core::Transaction& txn, const core::Key& key, const std::string& private_key);

// For an editor. NOT_FOUND if the server has no key.
StatusOr<v1::ServerKey> GetKey(core::Reader& reader, const core::Key& key);

}  // namespace tutti::servers
