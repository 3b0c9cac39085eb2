#pragma once

#include "base/files.h"

namespace tutti::guest {

// Serves the daemon. It returns only if it cannot. All that it changes lies under `root`.
Status RunAgent(const Path& root);

}  // namespace tutti::guest
