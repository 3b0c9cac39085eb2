// Turns the records into all that tutti-blockd should serve. Things have their records' names there.
#pragma once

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
  // Where the NVMe/TCP target listens. With none, there is no target.
  std::vector<std::string> target_addresses;
  // Those that may connect to a subsystem that names none of its own; "*" is any.
  std::vector<std::string> allowed_hosts;
  // This host to other targets.
  std::string host_uuid;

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

}  // namespace tutti::reconcile
