// Makes a running guest's disks and cards match its spec and its volumes, and records what it then has.
// A device is claimed before it is plugged in, and released only once QEMU no longer has it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cloud/storage/attachment.h"
#include "reconcile/compute/vm_visit.h"

namespace tutti::reconcile {

// For one pass.
class DeviceSync {
 public:
  // `state` is what `monitor` has just observed, and is kept up to date.
  DeviceSync(VmVisit& visit, qemu::Monitor& monitor, qemu::GuestState& state)
      : visit_(visit), monitor_(monitor), state_(state) {}

  // Changes the guest. Without `may_plug` it gets no new device.
  Status Apply(bool may_plug);

  // Writes what the guest has into the status, its volumes and the record. Call it inside VmVisit::Amend.
  Status Record(core::Transaction& txn, v1::Vm& vm, records::VmRecord& record) const;

  // What a new device is waiting for, if anything.
  const std::string& waiting_for() const { return waiting_for_; }
  // Whether the guest has been asked to let go of a device, and still has it.
  bool unplugging() const;

 private:
  Status Claim(core::Transaction& txn, const v1::Vm& vm, records::VmRecord& record, bool may_plug);
  Status ClaimNewVolumes(core::Transaction& txn, const v1::Vm& vm, records::VmRecord& record);
  Status ClaimNewPorts(core::Transaction& txn, const v1::Vm& vm, records::VmRecord& record);

  Status Plug();
  Status Unplug();
  Status SwitchTops();
  Status Tune(const storage::Disk& disk);
  Status CloseStaleTaps();
  Status Reobserve();
  Status RecordDisks(core::Transaction& txn, const v1::Vm& vm) const;
  bool IsLeaving(const std::string& volume) const;

  VmVisit& visit_;
  qemu::Monitor& monitor_;
  qemu::GuestState& state_;
  std::vector<storage::Disk> disks_;  // What the guest's volumes want of it.
  std::vector<storage::Disk> new_disks_;
  std::vector<compute::PortOnNetwork> new_ports_;
  std::set<std::string> awaited_volumes_;
  std::string waiting_for_;
  bool changed_ = false;  // Since the last observation.
};

}  // namespace tutti::reconcile
