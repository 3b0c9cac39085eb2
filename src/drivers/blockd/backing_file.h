// Which files of the host a block device may be made on.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace tutti::blockd {

// Returns the path with its links followed. Refuses all but a regular file or a block device, and anything
// that reaches into `own_folders`: by a link of either sort, another mount, or the device that holds them.
StatusOr<std::string> ResolveBackingFile(const std::string& path,
                                         const std::vector<std::string>& own_folders);

}  // namespace tutti::blockd
