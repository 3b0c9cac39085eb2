// Turns a machine's records into the driver's values.
#pragma once

#include <vector>

#include "cloud/compute/ports.h"
#include "cloud/storage/attachment.h"
#include "drivers/qemu/guest_config.h"
#include "tutti/records/compute.pb.h"

namespace tutti::reconcile {

// How many disks and cards can be plugged into a running guest.
inline constexpr int kSpareSlots = 8;

qemu::Firmware FirmwareOf(const v1::VmSpec& spec);

// Neither has a place in the boot order.
qemu::Disk PlanDisk(const v1::VmSpec& spec, const records::VmRecord& record, const storage::Disk& disk);
qemu::Nic PlanNic(const v1::VmSpec& spec, const records::VmRecord& record,
                  const compute::PortOnNetwork& port);

// `vm` has its user data, and the keys of its accounts among its own.
qemu::GuestConfig PlanGuest(const v1::Vm& vm, const records::VmRecord& record,
                            const std::vector<storage::Disk>& disks,
                            const std::vector<compute::PortOnNetwork>& ports);

}  // namespace tutti::reconcile
