#pragma once

#include <memory>

#include "drivers/images/disks.h"

namespace tutti::images {

// Disks::Read. qemu-img says which file holds each range, and the data is read straight from there, so no
// merged copy is ever made.
StatusOr<std::unique_ptr<DiskReader>> OpenChainReader(const Chain& chain);

}  // namespace tutti::images
