#pragma once

#include "base/files.h"
#include "tutti/guest/agent.pb.h"

namespace tutti::guest {

// From /proc, and from the devices and the file system at `root`.
StatusOr<Counters> ReadCounters(const Path& root);

}  // namespace tutti::guest
