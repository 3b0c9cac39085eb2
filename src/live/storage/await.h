#pragma once

#include <functional>

#include "cloud/core/cloud.h"

namespace tutti::live {

// Blocks until `condition` holds, which it checks whenever the resource changes. False after `timeout`.
StatusOr<bool> AwaitResource(core::Cloud& cloud, const core::Key& key, Duration timeout,
                             const std::function<StatusOr<bool>()>& condition);

}  // namespace tutti::live
