#pragma once

#include "cloud/storage/waiters.h"
#include "reconcile/framework/runner.h"
#include "reconcile/storage/disk_reconciler.h"
#include "reconcile/storage/pool_reconciler.h"
#include "reconcile/storage/snapshot_reconciler.h"

namespace tutti::reconcile {

// All of storage's reconcilers, over one driver.
struct StorageReconcilers {
  StorageReconcilers(tutti::images::Disks& disks, Path pools_root, const FetchPolicy& policy)
      : pools(disks, std::move(pools_root)),
        volumes(disks, policy),
        images(disks, policy),
        snapshots(disks) {}

  void AddTo(Runner& runner) {
    runner.Add(pools);
    runner.Add(volumes);
    runner.Add(images);
    runner.Add(snapshots);
    runner.WakeOnChange<v1::Volume>(storage::WaitersFor);
    runner.WakeOnChange<v1::Image>(storage::WaitersFor);
    runner.WakeOnChange<v1::Snapshot>(storage::WaitersFor);
  }

  PoolReconciler pools;
  DiskReconciler<v1::Volume> volumes;
  DiskReconciler<v1::Image> images;
  SnapshotReconciler snapshots;
};

}  // namespace tutti::reconcile
