#pragma once

#include <memory>

#include "base/clock.h"

namespace tutti::daemon {

// The system's clock. For tests, TUTTI_CLOCK_FILE names a file that holds the time in Unix seconds instead;
// the clock then moves only when that file is replaced.
std::unique_ptr<Clock> ClockFromEnvironment();

}  // namespace tutti::daemon
