// Turns the records into all that tutti-blockd should serve. Things have their records' names there.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/files.h"
#include "cloud/block/export_tree.h"
#include "tutti/blockd/control.pb.h"

namespace tutti::reconcile {

struct DataPathSettings {
  Path data_folder;
  Path guests_folder;
  Path nbd_folder;
  // Where the NVMe/TCP target listens on the host, and at which ports in each provisioning network's router.
  std::vector<std::string> target_addresses;
  std::vector<uint16_t> router_ports;
  // The file on which the namespace of a network's router is mounted, by the network's number.
  std::function<Path(int64_t)> router_pin;
  // Those that may connect to a subsystem that names none of its own; "*" is any.
  std::vector<std::string> allowed_hosts;
  // This host to other targets.
  std::string host_uuid;

  bool has_target() const { return !target_addresses.empty() || !router_ports.empty(); }
  std::string host_nqn() const { return "nqn.2014-08.org.nvmexpress:uuid:" + host_uuid; }
  Path NbdSocketOf(const v1::Export& item) const { return nbd_folder / (item.metadata().name() + ".sock"); }
};

struct BlockRecords {
  // Users are read before what they use, so that nothing in use can be missing.
  static StatusOr<BlockRecords> Load(core::Reader& reader);

  block::ExportTree exports;
  std::vector<v1::BlockDevice> devices;  // With their keys.
  std::vector<v1::RemoteController> remotes;
};

blockd::Config PlanConfig(const BlockRecords& records, const DataPathSettings& settings);

// Adds the addresses at which physical machines reach the subsystems of `config`.
Status PlanRouterAddresses(core::Reader& reader, const DataPathSettings& settings, blockd::Config& config);

}  // namespace tutti::reconcile
