#pragma once

#include "base/status.h"
#include "hcc/types.pb.h"
#include "tutti/v1/server.pb.h"

namespace tutti::api::hcc {

// A key is the whole server's, so an action_scope or IPrange that leaves out a node is INVALID_ARGUMENT.
Status CheckCoversEveryNode(const MsgType::HccAction& asked, const v1::Server& server);

}  // namespace tutti::api::hcc
