// The kind RemoteController. Each is one path; those with the same NQN share the subsystem's devices, which
// are named after the oldest path and go with the last.
#pragma once

#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/block.pb.h"

namespace tutti::block {

core::KindRules<v1::RemoteController> RemoteRules();

// Oldest first, with those that are being deleted.
StatusOr<std::vector<v1::RemoteController>> ListRemotes(core::Reader& reader);

// The paths to a subsystem that are not being deleted, oldest first.
StatusOr<std::vector<v1::RemoteController>> PathsTo(core::Reader& reader, const std::string& nqn);

// "192.0.2.1:4420" or "[2001:db8::1]:4420".
std::string EndpointOf(const v1::RemoteControllerSpec& spec);

StatusOr<v1::RemoteController> ResetRemote(core::Transaction& txn, const v1::ActionRequest& request);

}  // namespace tutti::block
