#pragma once

#include <optional>

#include "api/hcc/cello/cello.h"
#include "daemon/iscsi_part.h"
#include "daemon/storage_part.h"

namespace tutti::daemon {

// HCloud-Classic's services for what a server has inside: Cello, Tuba and Viola.
class CelloPart final : public Part {
 public:
  // The two are wired first.
  CelloPart(StoragePart& storage, IscsiPart& iscsi) : storage_(storage), iscsi_(iscsi) {}

  Status Wire(Wiring& wiring) override;
  void Stop() override;

 private:
  StoragePart& storage_;
  IscsiPart& iscsi_;
  std::optional<api::hcc::cello::Services> services_;
  // Apart, so that silent nodes do not hold up volumes.
  ThreadPool volume_waiters_{"cello", 8};
  ThreadPool node_waiters_{"agents", 8};
};

}  // namespace tutti::daemon
