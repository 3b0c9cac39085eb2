// For services that a network's physical machines use, such as their iSCSI target. Each runs inside that
// network's router, where machines reach it at the gateway's address and it sees their own; so it is on no
// address of the host, and out of every other network's reach. The router lets only physical machines in.
#pragma once

#include <cstdint>

#include "base/fd.h"
#include "base/status.h"

namespace tutti::net {

// Thread-safe. Networks go by their `metadata.number`, and are UNAVAILABLE until they are set up.
class RouterAccess {
 public:
  virtual ~RouterAccess() = default;

  // For Command::network_namespace_fd. A router that was lost is made anew, with another inode number; a
  // program that is still in the old one must be started again.
  virtual StatusOr<Fd> OpenRouterNamespace(int64_t network) = 0;
};

}  // namespace tutti::net
