// Pools: keeps each one's folder, and compares the files in it with the layers' records.
#pragma once

#include "drivers/images/disks.h"
#include "reconcile/framework/reconciler.h"
#include "tutti/v1/pool.pb.h"

namespace tutti::reconcile {

class PoolReconciler final : public Reconciler<v1::Pool> {
 public:
  // Pools with no path of their own get a folder in `root`.
  PoolReconciler(images::Disks& disks, Path root) : disks_(disks), root_(std::move(root)) {}

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::Pool& pool) override;
  StatusOr<Outcome> Remove(Pass& pass, const v1::Pool& pool) override;
  Status Audit(core::Reader& reader, core::Findings& findings) override;

  StatusOr<v1::PoolUsage> Measure(core::Reader& reader, const v1::Pool& pool) const;

 private:
  Path FolderOf(const v1::Pool& pool) const;
  Status AuditPool(core::Reader& reader, const v1::Pool& pool, core::Findings& findings) const;

  images::Disks& disks_;
  Path root_;
};

}  // namespace tutti::reconcile
