// A server's public address: a floating IP on its leader's port, which lets in only pings and what is
// forwarded. The port stays with whichever node leads, and so do the address and its forwards.
#pragma once

#include <optional>
#include <vector>

#include "base/address.h"
#include "cloud/core/transaction.h"
#include "tutti/v1/network_edge.pb.h"
#include "tutti/v1/server.pb.h"

namespace tutti::servers {

// Whichever API made it. Unchecked.
StatusOr<std::optional<v1::FloatingIp>> FindPublicAddress(core::Reader& reader, const v1::Server& server);

// The address goes back to the pool with the server. ALREADY_EXISTS if the server has one or it is taken.
StatusOr<v1::FloatingIp> AddPublicAddress(core::Transaction& txn, const v1::Server& server,
                                          const IpAddress& address);

// Deletes it with its forwards, and returns it. Having none is no error.
StatusOr<std::optional<v1::FloatingIp>> RemovePublicAddress(core::Transaction& txn, const v1::Server& server);

// In order of external port. Unchecked.
StatusOr<std::vector<v1::PortForward>> ForwardsOf(core::Reader& reader, const v1::Server& server);

// Fills in the name, the port and the floating IP. An external port is used once, whatever the protocol.
StatusOr<v1::PortForward> AddForward(core::Transaction& txn, const v1::Server& server,
                                     v1::PortForward forward);

// Deletes the forwards of that external port, and returns their keys. FAILED_PRECONDITION if there is none.
StatusOr<std::vector<core::Key>> RemoveForwards(core::Transaction& txn, const v1::Server& server,
                                                int64_t external_port);

}  // namespace tutti::servers
