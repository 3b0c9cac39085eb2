#pragma once

#include <memory>

#include "cloud/storage/pool_gauge.h"
#include "cloud/storage/setup.h"
#include "cloud/storage/transfers.h"
#include "daemon/part.h"
#include "reconcile/storage/reconcilers.h"

namespace tutti::daemon {

// Pools, volumes, images, snapshots, the catalogue, and transfers.
class StoragePart final : public Part {
 public:
  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;
  Status Start(Wiring& wiring) override;

  // For use from Wire on.
  storage::PoolGauge pool_gauge();

 private:
  storage::Settings settings_;
  std::vector<std::string> allowed_ranges_;
  std::unique_ptr<images::Disks> disks_ = images::MakeLocalDisks();
  std::unique_ptr<reconcile::StorageReconcilers> reconcilers_;
  std::unique_ptr<storage::Transfers> transfers_;
};

}  // namespace tutti::daemon
