// Connections to the nodes of servers.
#pragma once

#include <functional>

#include "base/fd.h"
#include "cloud/servers/lookup.h"

namespace tutti::servers {

inline constexpr uint16_t kSshPort = 22;
inline constexpr uint16_t kVncPort = 5901;

// Opens a TCP connection from the node's router. Thread-safe; blocks for a few seconds at most.
using Dial = std::function<StatusOr<Fd>(const agent::NodeEndpoint& node, uint16_t port)>;

// To the member `node`, or the leader if that is blank. UNAVAILABLE at once while it has not booted.
// Unchecked.
StatusOr<Fd> DialMember(core::Reader& reader, const Dial& dial, const v1::Server& server,
                        std::string_view node, int port);

}  // namespace tutti::servers
