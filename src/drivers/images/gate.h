// The gate that every image from outside passes. We tell the format from its signature and refuse references
// to other files before qemu-img sees the file at all; qemu-img then reads it as that format only.
#pragma once

#include <string>
#include <string_view>

#include "drivers/images/disks.h"

namespace tutti::images {

inline constexpr int64_t kSectorBytes = 512;

// The format of a file that begins with `head` and ends with `tail`, each padded with zeros to a sector at
// least. Refuses web pages, archives, and headers that name another file.
StatusOr<std::string> RecogniseFormat(std::string_view head, std::string_view tail);

// The size of the disk in what `qemu-img info` says of a file of this format. It is also a second opinion on
// references to other files.
StatusOr<int64_t> ParseImageInfo(std::string_view json, std::string_view format);

// Disks::Inspect.
StatusOr<ImageInfo> InspectImage(const Path& path, const CancelToken& cancel);

}  // namespace tutti::images
