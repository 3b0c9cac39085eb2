// The life of a node in a server, one transaction a step. Each step changes the member's stage together with
// what it asks of the node, so a crash never leaves one without the other. All need an administrator's
// rights, and take the server as it is stored.
//
//   ClaimMembers -> PREPARING -PowerOn-> BOOTING -Admit-> JOINED -Dismiss-> LEAVING -Free
//                       ^--------- EndHandover -- CHANGING_ROLE <- BeginHandover --'
#pragma once

#include "cloud/core/transaction.h"
#include "cloud/servers/lookup.h"

namespace tutti::servers {

// Claims every node of the spec that is no member yet, or none.
StatusOr<v1::Server> ClaimMembers(core::Transaction& txn, const v1::Server& server);

// Cuts the node's power, and starts to clone and export its root.
Status Equip(core::Transaction& txn, const v1::Server& server, const Member& member);

Status PowerOn(core::Transaction& txn, const v1::Server& server, const Member& member);
Status Admit(core::Transaction& txn, const v1::Server& server, const Member& member);

// Shuts down `member` and the present leader. Once they are off, they exchange their places.
Status BeginHandover(core::Transaction& txn, const v1::Server& server, const Member& member);
Status EndHandover(core::Transaction& txn, const v1::Server& server);

// From any stage. A leader gets the time to close its data volumes, unless the server is being deleted.
Status Dismiss(core::Transaction& txn, const v1::Server& server, const Member& member);

// Releases the node, and makes its root a spare one.
Status Free(core::Transaction& txn, const v1::Server& server, const Member& member);

}  // namespace tutti::servers
