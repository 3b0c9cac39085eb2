#pragma once

#include <memory>

#include "drivers/images/disks.h"

namespace tutti::images {

// Empties the file at `path`, which must exist, and writes what arrives into it.
StatusOr<std::unique_ptr<ImageSink>> OpenFileSink(const Path& path, const Expectation& expectation);

// The error for a file that exceeds the expectation's limit.
Status TooLargeError(const Expectation& expectation);

}  // namespace tutti::images
