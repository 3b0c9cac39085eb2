#pragma once

#include <functional>
#include <string>

#include "base/status.h"

namespace tutti::daemon {

// Lets tests stop the daemon at each step of a reconciler. It appends every step ("kind/step") to the file
// named by TUTTI_STEP_LOG, and kills the daemon at the one in TUTTI_CRASH_AT. Empty if neither is set.
std::function<Status(const std::string&)> StepHookFromEnvironment();

}  // namespace tutti::daemon
