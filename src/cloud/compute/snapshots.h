// Snapshots of a whole machine: storage's snapshots, of all its disks at once.
#pragma once

#include "cloud/core/transaction.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::compute {

// Leaves out its CDs.
StatusOr<v1::Snapshot> SnapshotVm(core::Transaction& txn, const v1::VmSnapshotRequest& request);

// Refuses a machine that runs, and a snapshot with a volume that the machine does not have.
StatusOr<v1::Vm> RestoreVm(core::Transaction& txn, const v1::VmSnapshotRequest& request);

}  // namespace tutti::compute
