// The kinds of the storage data path: BlockDevice, Export and RemoteController. All are global, and only
// administrators see them.
#pragma once

#include "cloud/block/devices.h"
#include "cloud/block/exports.h"
#include "cloud/block/remotes.h"

namespace tutti::block {

inline void RegisterKinds(core::Registry& kinds, FileResolver resolve_file) {
  kinds.Add(DeviceRules(std::move(resolve_file)));
  kinds.Add(ExportRules());
  kinds.Add(RemoteRules());
}

}  // namespace tutti::block
