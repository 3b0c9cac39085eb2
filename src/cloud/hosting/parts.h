// The resources that a hosted server is made of. They are managed (cloud/core/managed.h), so the rules here
// that write need an administrator's rights; the project's quota applies all the same.
#pragma once

#include <optional>
#include <string>

#include "cloud/core/transaction.h"
#include "tutti/v1/hosting.pb.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::hosting {

// Makes them all, and records their names and the addresses in the server's status.
Status CreateParts(core::Transaction& txn, const v1::HostedServer& server);

StatusOr<v1::Volume> CreateDataVolume(core::Transaction& txn, const v1::HostedServer& server,
                                      const v1::VolumeSpec& spec);

// Grows the data volume, and has the machine reboot, at the size in the server's status.
Status ResizeParts(core::Transaction& txn, const v1::HostedServer& server);

// Starts or stops the machine. It runs unless the server is stopped, its account is suspended, or restored
// data is ready to be put in.
Status MatchPower(core::Transaction& txn, const v1::HostedServer& server);

Status EditMachine(core::Transaction& txn, const v1::HostedServer& server,
                   const std::function<void(v1::VmSpec&)>& edit);

// Amends the status alone.
StatusOr<v1::HostedServer> EditStatus(core::Transaction& txn, const v1::HostedServer& server,
                                      const std::function<void(v1::HostedServerStatus&)>& edit);

// The volume that a restore is making, if there is one.
StatusOr<std::optional<v1::Volume>> FindIncomingVolume(core::Reader& reader, const v1::HostedServer& server);

// The keys of all that the server should have.
std::vector<core::Key> PartKeys(const v1::HostedServer& server);

// The account whose own project the server is in; nothing in any other project. Unchecked.
StatusOr<std::optional<v1::Account>> AccountOf(core::Reader& reader, const v1::HostedServer& server);
StatusOr<bool> IsSuspended(core::Reader& reader, const v1::HostedServer& server);

}  // namespace tutti::hosting
