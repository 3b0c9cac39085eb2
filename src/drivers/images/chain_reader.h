#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "drivers/images/disks.h"

namespace tutti::images {

// A range of a disk. It starts where the one before it ends.
struct Extent {
  int64_t end = 0;
  int file = -1;      // The place in the chain of the file that holds it; -1 for zeros.
  int64_t shift = 0;  // From an offset in the disk to one in that file.
};

// What `qemu-img map` says of a chain of `files` from `start` to `end`, where the last extent ends.
StatusOr<std::vector<Extent>> ParseExtents(std::string_view json, size_t files, int64_t start, int64_t end);

// Disks::Read. qemu-img says which file holds each range, and the data is read straight from there, so no
// merged copy is ever made.
StatusOr<std::unique_ptr<DiskReader>> OpenChainReader(const Chain& chain);

}  // namespace tutti::images
