#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cloud/core/transaction.h"

namespace tutti::network {

// Chooses one of `count` places, numbered from 0; nothing if none is free. The search goes on from where the
// last one with this `cursor` key ended, so a place that was freed is the last to be given again, and traffic
// for its old holder has time to die down. The caller claims the place with an index.
StatusOr<std::optional<int64_t>> NextFreePlace(core::Transaction& txn, const std::string& cursor,
                                               int64_t count,
                                               const std::function<StatusOr<bool>(int64_t)>& is_free);

StatusOr<bool> IsUnclaimed(core::Reader& reader, std::string_view index, std::string_view value);

}  // namespace tutti::network
