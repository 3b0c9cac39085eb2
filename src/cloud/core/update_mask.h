#pragma once

#include <string>
#include <vector>

#include "cloud/core/resource.h"

namespace tutti::core {

// Replaces the fields of `stored` that `paths` name with those of `wanted`. Lists and maps are replaced
// whole. No paths stand for the fields that `wanted` sets, and "*" for all that a user may write. Where a
// path names a whole message, the secret and immutable fields that `wanted` leaves blank in it are kept, so
// that what was read can be sent back. An unknown or read-only path is INVALID_ARGUMENT.
Status ApplyUpdateMask(const Message& wanted, const std::vector<std::string>& paths, Message& stored);

}  // namespace tutti::core
