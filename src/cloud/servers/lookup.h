// Finding servers, and what others need to know of one. Everything here only reads.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cloud/agents/agents.h"
#include "cloud/core/reader.h"
#include "tutti/v1/server.pb.h"

namespace tutti::servers {

using Member = v1::ServerStatus::Member;

inline constexpr int kLeaderNumber = 1;

// Claims of a server: its uid, and the path of its network's key.
inline constexpr const char* kServerUidClaim = "server.uid";
inline constexpr const char* kServerNetworkClaim = "server.network";

// NOT_FOUND also for one that the caller may not see. The UUID may be in either case.
StatusOr<v1::Server> GetServerByUid(core::Reader& reader, std::string_view uid, v1::Role role = v1::VIEWER);

// The server that a network is bound to. Unchecked.
StatusOr<std::optional<v1::Server>> FindServerOnNetwork(core::Reader& reader, const core::Key& network);

inline core::Key NetworkKeyOf(const v1::Server& server) {
  return {"network", server.metadata().project(), server.spec().network()};
}

inline core::Key TargetKeyOf(const v1::Server& server) {
  return {"iscsi-target", server.metadata().project(), server.status().target()};
}

// Null if there is none.
const Member* LeaderOf(const v1::Server& server);
const Member* MemberNamed(const v1::Server& server, std::string_view node);

// The names of the volumes that it exports: each member's root, in their order, and then the leader's disks.
std::vector<std::string> VolumesOf(const v1::Server& server);

// How the daemon reaches the member `node`, or the leader if that is blank, and its tutti-guest. Unchecked.
StatusOr<agent::NodeEndpoint> AccessTo(core::Reader& reader, const v1::Server& server,
                                       std::string_view node = {});

}  // namespace tutti::servers
