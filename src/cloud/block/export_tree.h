// All exports at one instant, and how they hang together:
//
//   SCSI controller > target > LUN, or controller > LUN      NVMe subsystem > controller and namespace
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cloud/core/reader.h"
#include "tutti/v1/block.pb.h"

namespace tutti::block {

using ExportType = v1::ExportSpec::Type;
using Exports = std::vector<const v1::Export*>;

class ExportTree {
 public:
  static StatusOr<ExportTree> Load(core::Reader& reader);

  // Adds or replaces one, to see what a change would lead to.
  void Put(const v1::Export& item) { exports_[item.metadata().name()] = item; }

  // By name, with those that are being deleted.
  const std::map<std::string, v1::Export>& all() const { return exports_; }
  // Null if there is none.
  const v1::Export* Find(const std::string& name) const;
  // In the order of their numbers.
  Exports Children(const v1::Export& parent, ExportType type) const;

  // Null for a target, or a LUN of a target, that has joined none.
  const v1::Export* ScsiControllerOf(const v1::Export& item) const;
  // The exports with a block device that are seen through this one, itself included.
  Exports DisksOf(const v1::Export& item) const;
  // The ports of the guests that should see it. There are none for what is being deleted.
  std::set<int> PortsOf(const v1::Export& item) const;

 private:
  std::map<std::string, v1::Export> exports_;
};

// Whether an NVMe controller shows a namespace of its subsystem.
inline bool Shows(const v1::Export& controller, const v1::Export& disk) {
  return disk.spec().controller().empty() || disk.spec().controller() == controller.metadata().name();
}

}  // namespace tutti::block
