#include "drivers/qemu/hardware_query.h"

#include <algorithm>

#include "base/strings.h"
#include "drivers/qemu/devices.h"
#include "drivers/qemu/front_ends.h"

namespace tutti::qemu {
namespace {

constexpr int64_t kLargestDeviceNumber = 65535;

// One device with an id.
struct Peripheral {
  StatusOr<Json> Get(const char* property) const {
    return qmp.Execute("qom-get", {{"path", "/machine/peripheral/" + id}, {"property", property}});
  }

  Status Lacks(const char* property) const {
    return Internal("QEMU does not give the {} of {}", property, Abbreviate(id, 100));
  }

  // QEMU's -1 for "none" becomes zero.
  StatusOr<int> Number(const char* property) const {
    ASSIGN_OR_RETURN(const Json value, Get(property));
    if (!value.is_number_integer()) return Lacks(property);
    return static_cast<int>(std::clamp<int64_t>(value.get<int64_t>(), 0, kLargestDeviceNumber));
  }

  StatusOr<std::string> Text(const char* property) const {
    ASSIGN_OR_RETURN(const Json value, Get(property));
    if (!value.is_string()) return Lacks(property);
    return value.get<std::string>();
  }

  // The number that its bus's name ends in, as in "slot3" and "ide.1".
  StatusOr<int> BusNumber() const {
    ASSIGN_OR_RETURN(const std::string bus, Text("parent_bus"));
    const std::optional<int64_t> number = ParseInt(bus.substr(bus.find_last_not_of("0123456789") + 1));
    if (!number || *number > kLargestDeviceNumber)
      return Internal("{} is on the unknown bus {}", Abbreviate(id, 100), Abbreviate(bus, 100));
    return static_cast<int>(*number);
  }

  bool Is(std::string_view driver) const { return type == fmt::format("child<{}>", driver); }

  Qmp& qmp;
  std::string id;
  std::string type;
};

StatusOr<Disk> DescribeDisk(const Peripheral& device, std::string name) {
  Disk disk{.name = std::move(name), .cd = device.Is("scsi-cd") || device.Is("ide-cd")};
  if (device.Is("scsi-hd") || device.Is("scsi-cd")) disk.bus = Bus::kScsi;
  if (device.Is("ide-hd") || device.Is("ide-cd")) disk.bus = Bus::kSata;
  ASSIGN_OR_RETURN(disk.slot, disk.bus == Bus::kScsi ? device.Number("scsi-id") : device.BusNumber());
  ASSIGN_OR_RETURN(disk.boot_index, device.Number("bootindex"));
  return disk;
}

StatusOr<Nic> DescribeNic(const Peripheral& device, std::string name) {
  Nic nic{.name = std::move(name)};
  for (const NicModel model : {NicModel::kE1000, NicModel::kE1000e, NicModel::kRtl8139}) {
    if (device.Is(DriverOf(model))) nic.model = model;
  }
  ASSIGN_OR_RETURN(nic.slot, device.BusNumber());
  ASSIGN_OR_RETURN(nic.mac_address, device.Text("mac"));
  ASSIGN_OR_RETURN(nic.boot_index, device.Number("bootindex"));
  if (nic.model == NicModel::kVirtio) {
    ASSIGN_OR_RETURN(nic.mtu, device.Number("host_mtu"));
  }
  return nic;
}

}  // namespace

StatusOr<std::string> QueryMachineType(Qmp& qmp) {
  ASSIGN_OR_RETURN(const Json type, qmp.Execute("qom-get", {{"path", "/machine"}, {"property", "type"}}));
  if (!type.is_string()) return Internal("QEMU does not name its machine");
  return Abbreviate(ReplaceAll(type.get<std::string>(), "-machine", ""), 60);
}

StatusOr<Hardware> QueryHardware(Qmp& qmp) {
  Hardware hardware;
  ASSIGN_OR_RETURN(hardware.machine_type, QueryMachineType(qmp));
  ASSIGN_OR_RETURN(const Json devices, qmp.Execute("qom-list", {{"path", "/machine/peripheral"}}));
  const std::string disk_prefix = DiskDeviceId("");
  for (const Json& entry : devices) {
    const Peripheral device{qmp, TextIn(entry, "name"), TextIn(entry, "type")};
    if (device.id == kFrontEndBridge) {
      hardware.front_end_bridge = true;
    } else if (device.id.starts_with(kNicPrefix)) {
      ASSIGN_OR_RETURN(hardware.nics.emplace_back(),
                       DescribeNic(device, device.id.substr(kNicPrefix.size())));
    } else if (device.id.starts_with(disk_prefix) && device.id != DiskDeviceId(kSeedDisk)) {
      ASSIGN_OR_RETURN(hardware.disks.emplace_back(),
                       DescribeDisk(device, device.id.substr(disk_prefix.size())));
    }
  }
  std::ranges::sort(hardware.disks, {}, &Disk::slot);
  return hardware;
}

}  // namespace tutti::qemu
