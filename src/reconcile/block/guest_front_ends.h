// Makes a guest's front ends match the exports, within the passes of its machine's reconciler. An export
// lists the guest, and its socket is served, before it is plugged in; both end only once QEMU has let go.
#pragma once

#include "reconcile/block/data_path.h"
#include "reconcile/compute/front_ends.h"

namespace tutti::reconcile {

class GuestFrontEnds final : public FrontEnds {
 public:
  explicit GuestFrontEnds(DataPath& data_path) : data_path_(data_path) {}

  StatusOr<std::vector<qemu::FrontEnd>> PrepareBoot(VmVisit& visit) override;
  StatusOr<std::optional<Duration>> Sync(VmVisit& visit, qemu::Monitor& monitor) override;
  Status Release(VmVisit& visit) override;

 private:
  DataPath& data_path_;
};

}  // namespace tutti::reconcile
