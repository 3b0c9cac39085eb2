// Finding servers, and what others need to know of one. Everything here only reads.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "cloud/core/reader.h"
#include "tutti/v1/server.pb.h"

namespace tutti::servers {

using Member = v1::ServerStatus::Member;

// Claims of a server: its uid; the path of its network's key, while it has nodes; each membership's uid.
inline constexpr const char* kServerUidClaim = "server.uid";
inline constexpr const char* kServerNetworkClaim = "server.network";
inline constexpr const char* kMemberUidClaim = "server.member";

// NOT_FOUND also for one that the caller may not see. One that is being deleted is found until its nodes are
// free. The UUID may be in either case.
StatusOr<v1::Server> GetServerByUid(core::Reader& reader, std::string_view uid, v1::Role role = v1::VIEWER);

// The server that a network is bound to. Unchecked.
StatusOr<std::optional<v1::Server>> FindServerOnNetwork(core::Reader& reader, const core::Key& network);

inline core::Key NetworkKeyOf(const v1::Server& server) {
  return {"network", server.metadata().project(), server.spec().network()};
}

// Null if there is none.
const Member* LeaderOf(const v1::Server& server);
const Member* MemberNamed(const v1::Server& server, std::string_view node);

// The names of the volumes that it was given: each member's root, in their order, and then the data volume.
std::vector<std::string> VolumesOf(const v1::Server& server);

// How the daemon reaches a node and its tutti-guest.
struct NodeAccess {
  int64_t network = 0;  // Its metadata.number.
  IpAddress address;
  std::string agent_token;  // A secret.
};

// What tutti-guest on this server's nodes takes as proof that the daemon is calling.
std::string AgentToken(const core::Reader& reader, const v1::Server& server);

// For the member `node`, or the leader if that is blank. FAILED_PRECONDITION if it has no address yet.
// Unchecked.
StatusOr<NodeAccess> AccessTo(core::Reader& reader, const v1::Server& server, std::string_view node = {});

}  // namespace tutti::servers
