// Saving and restoring a server's data.
//
// A restore copies its source into a new volume while the server goes on running. Only when the copy is whole
// does the machine stop, and one transaction exchanges the two volumes, so a failure at any point leaves
// either the old data or the new.
#pragma once

#include "cloud/core/transaction.h"
#include "tutti/v1/hosting.pb.h"

namespace tutti::hosting {

// The snapshot belongs to the project, and outlives the server.
StatusOr<v1::Snapshot> SnapshotData(core::Transaction& txn, const v1::SnapshotHostedServerRequest& request);

StatusOr<v1::HostedServer> RestoreData(core::Transaction& txn, const v1::RestoreHostedServerRequest& request);

// For the reconciler: puts the restored volume in and deletes the old one, once the machine has stopped.
Status ExchangeDataIfReady(core::Transaction& txn, const v1::HostedServer& server);

}  // namespace tutti::hosting
