// The key that `vm launch` puts into guests and `vm ssh` logs in with.
#pragma once

#include <string>

#include "base/files.h"

namespace tutti::cli {

Path SshKeyPath(const Path& config_folder);

// The public half. The key is made on first use; commands that do so at once all end up with the same one.
StatusOr<std::string> EnsureSshKey(const Path& config_folder);

}  // namespace tutti::cli
