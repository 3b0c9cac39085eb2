#pragma once

#include <string_view>

#include "base/status.h"

namespace tutti {

// Refuses what Linux would not take as the name of a network device.
Status CheckInterfaceName(std::string_view name);

}  // namespace tutti
