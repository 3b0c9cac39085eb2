#pragma once

#include <string>

#include "base/files.h"

namespace tutti {

// Reads the key file, which must be private to its owner; makes it if `create` and it is missing.
StatusOr<std::string> ReadMasterKey(const Path& key_file, bool create);

}  // namespace tutti
