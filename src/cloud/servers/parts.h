// The simpler resources that a server is made of. All but the data volume are managed (cloud/core/managed.h),
// so these rules need an administrator's rights; the project's quota applies all the same.
#pragma once

#include "cloud/core/transaction.h"
#include "cloud/servers/lookup.h"

namespace tutti::servers {

// The target, and the data volume if the server has one.
Status CreateSharedParts(core::Transaction& txn, const v1::Server& server);

// Returns its name.
StatusOr<std::string> CreateRoot(core::Transaction& txn, const v1::Server& server, int64_t serial);

// Has the target export exactly VolumesOf(server), to exactly the members that have a root.
Status MatchTarget(core::Transaction& txn, const v1::Server& server);

// Gives those members their leases and boot scripts. See network::PlaceMachines.
StatusOr<bool> MatchPorts(core::Transaction& txn, const v1::Server& server);

// Deletes one spare root that the target has let go of, if there is one.
Status DeleteSpareRoot(core::Transaction& txn, const v1::Server& server);

// "web-1" for the leader of the server web.
std::string HostNameOf(const v1::Server& server, int number);

}  // namespace tutti::servers
