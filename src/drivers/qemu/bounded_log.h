// Logs that another process appends to. Old bytes are punched out of the file, so offsets never change and
// the writer need not know.
#pragma once

#include "base/files.h"
#include "base/units.h"
#include "drivers/qemu/hypervisor.h"

namespace tutti::qemu {

inline constexpr int64_t kLogBytesKept = kMiB;

// Frees the disk space of all but the end. A missing log is an empty one, here and below.
Status TrimLog(const Path& path);

// As Hypervisor::ReadLog.
StatusOr<LogPiece> ReadLogPiece(const Path& path, int64_t offset);

}  // namespace tutti::qemu
