#pragma once

#include "base/files.h"
#include "tutti/guest/agent.pb.h"

namespace tutti::guest {

// From the kernel's descriptions under `root`.
StatusOr<Hardware> ReadHardware(const Path& root);

}  // namespace tutti::guest
