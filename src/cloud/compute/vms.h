// The kind Vm. A machine attaches its volumes and claims its ports and its host's capacity in the
// transaction that asks for them.
#pragma once

#include <functional>

#include "cloud/core/transaction.h"
#include "tutti/records/compute.pb.h"

namespace tutti::compute {

// Long enough for a volume's image to be fetched; a volume that fails ends the wait early.
inline constexpr Duration kLongestWaitForVolumes = 6h;
// What a stop or a reboot may take beyond the guest's own time.
inline constexpr Duration kTimeToCutAndStart = 5min;

// Says what this host lacks to run such a guest, so that the request is refused and leaves nothing behind.
using PrerequisiteCheck = std::function<Status(const v1::VmSpec&)>;

// Registers Vm and Host.
void RegisterKinds(core::Registry& kinds, PrerequisiteCheck check_prerequisites);

// A machine's number serves as its PCIe port. One from an earlier release gets it at its next pass.
inline int PciePortOf(const v1::Vm& vm) { return static_cast<int>(vm.metadata().number()); }
StatusOr<std::optional<v1::Vm>> FindVmAtPciePort(core::Reader& reader, int pcie_port);

// Amend, with the private part decoded.
using VmEdit = std::function<Status(v1::Vm&, records::VmRecord&)>;
StatusOr<v1::Vm> AmendVm(core::Transaction& txn, const core::Key& key, const VmEdit& edit);

}  // namespace tutti::compute
