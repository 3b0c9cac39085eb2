#pragma once

#include "base/status.h"

namespace tutti::daemon {

// Reads the settings and serves until SIGTERM or SIGINT. Guests and networks are left running.
Status RunDaemon(int argc, char** argv);

}  // namespace tutti::daemon
