#pragma once

#include "base/files.h"
#include "tutti/guest/agent.pb.h"

namespace tutti::guest {

// From /proc, and from the devices and the file system at `root`.
StatusOr<Counters> ReadCounters(const Path& root);

// The part of that which comes from /proc/stat, or from a `file` like it.
void CountProcessor(const Path& file, Counters& counters);

}  // namespace tutti::guest
