// Opening a user's file or block device as its only writer.
#pragma once

#include "base/fd.h"
#include "base/files.h"
#include "blockd/devices/device.h"

namespace tutti::blockd {

struct LockedFile {
  // Refuses what is neither a file nor a block device, what lies below `forbidden_folder` (if that is not
  // empty), and what is mounted or held by QEMU, by a user of flock or fcntl locks, or by ourselves.
  static StatusOr<LockedFile> Open(const Path& path, const Path& forbidden_folder);

  Fd fd;
  // The size need not be whole blocks.
  Geometry geometry;
  // Holds the locks on the file behind a loop device.
  Fd looped;
};

}  // namespace tutti::blockd
