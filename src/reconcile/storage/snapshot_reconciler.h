// Snapshots: waits until every captured layer is frozen, and copies those of flat volumes.
#pragma once

#include "drivers/images/disks.h"
#include "reconcile/framework/reconciler.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::reconcile {

class SnapshotReconciler final : public Reconciler<v1::Snapshot> {
 public:
  explicit SnapshotReconciler(images::Disks& disks) : disks_(disks) {}

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::Snapshot& snapshot) override;
  StatusOr<Outcome> Remove(Pass& pass, const v1::Snapshot& snapshot) override;
  StatusOr<Outcome> Abandon(Pass& pass, const v1::Snapshot& snapshot) override {
    return Remove(pass, snapshot);
  }

 private:
  StatusOr<Outcome> Take(Pass& pass);

  images::Disks& disks_;
};

}  // namespace tutti::reconcile
