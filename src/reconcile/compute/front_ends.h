// The storage front ends of guests belong to a later domain, but only a machine's reconciler may change its
// guest. So it calls these in its own passes. Each can be repeated.
#pragma once

#include <optional>
#include <vector>

#include "reconcile/compute/vm_visit.h"

namespace tutti::reconcile {

class FrontEnds {
 public:
  virtual ~FrontEnds() = default;

  // Once the boot is recorded: claims and serves them, and returns those that cannot be plugged in later.
  virtual StatusOr<std::vector<qemu::FrontEnd>> PrepareBoot(VmVisit& visit) = 0;
  // Plugs and unplugs, and records what the guest has. Returns when to look again, if at all.
  virtual StatusOr<std::optional<Duration>> Sync(VmVisit& visit, qemu::Monitor& monitor) = 0;
  // Once the process has ended.
  virtual Status Release(VmVisit& visit) = 0;
};

}  // namespace tutti::reconcile
