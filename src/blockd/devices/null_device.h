#pragma once

#include "blockd/devices/device.h"

namespace tutti::blockd {

// A device that reads as zeros and drops what is written.
StatusOr<std::shared_ptr<Device>> OpenNullDevice(Loop& loop, const Geometry& geometry);

}  // namespace tutti::blockd
