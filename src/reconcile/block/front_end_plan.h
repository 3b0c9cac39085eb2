// Decides which of QEMU's devices stand for a guest's exports. A device's name says which export it is, where
// it sits and what its settings were, so that nothing about a running guest has to be remembered.
//
// QEMU builds NVMe subsystems and namespaces only at a start. A controller that is plugged in later joins its
// subsystem if the guest has that; otherwise it stands alone, and can bring one disk, as namespace 1.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cloud/block/export_tree.h"
#include "drivers/qemu/hypervisor.h"

namespace tutti::reconcile {

// An export that the guest should have, or cannot be rid of.
struct Placement {
  const v1::Export* item = nullptr;
  // The device that is it or brings it. Blank if it waits for the next start.
  std::string name;
  // What to plug in, if that is not there yet.
  std::optional<qemu::FrontEnd> missing;
  // What waits for the next start.
  std::string pending;
};

// Parents come first. Without `running`, it is the plan for a start.
std::vector<Placement> PlanFrontEnds(const block::ExportTree& tree, int pcie_port,
                                     const qemu::FrontEndState* running);

// Those of the guest's devices that the plan has no use for, and that can be unplugged.
std::set<std::string> UnwantedFrontEnds(const std::vector<Placement>& plan,
                                        const qemu::FrontEndState& running);

// Whether the device of that name is the export, or brings it.
bool StandsFor(const std::string& name, const v1::Export& item);

}  // namespace tutti::reconcile
