// The boot contract between the daemon and a server image. docs/guest-images.md has the image's side.
//
// iPXE logs in to the target, boots the node's own LUN, and leaves the login in the firmware's iBFT table,
// from which the image takes its address and its root. The initiator's name ends in a digest of a token.
// tutti-guest answers only callers that have that token, so neither the boot script nor the disk holds a way
// into the agent. All else reaches the node through the agent.
#pragma once

#include <string>
#include <string_view>

#include "cloud/core/reader.h"
#include "cloud/core/sealer.h"

namespace tutti::iscsi {

struct NodeCredentials {
  std::string initiator;  // For the target's spec.
  std::string agent_token;
};

// Derived from the master key, so there is nothing to store. `purpose_uid` is the uid of the server that the
// node boots for, or anything else that is unique to this use of the node.
NodeCredentials CredentialsFor(const core::Sealer& sealer, std::string_view purpose_uid,
                               std::string_view node_uid);

// The whole iPXE script that boots `volume`, which is one of the target's LUNs. It holds the CHAP secret.
// Unchecked.
StatusOr<std::string> BootScript(core::Reader& reader, const core::Key& target, std::string_view initiator,
                                 std::string_view volume);

}  // namespace tutti::iscsi
