#pragma once

#include "blockd/devices/device.h"
#include "blockd/devices/locked_file.h"

namespace tutti::blockd {

// A device on a file, through the host's page cache: a write that has ended survives the death of this
// process, and once flushed that of the host. A 0 in `wanted` stands for what the file has.
StatusOr<std::shared_ptr<Device>> OpenFileDevice(Loop& loop, LockedFile file, const Geometry& wanted);

}  // namespace tutti::blockd
