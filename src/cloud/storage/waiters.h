// Who waits for a source. References to sources are not kept, since a clone outlives its source, so those
// that still need theirs say so in an index.
#pragma once

#include <vector>

#include "cloud/core/reader.h"

namespace tutti::storage {

inline constexpr char kWaitersIndex[] = "storage.waits-for";

inline core::Index WaitingFor(const core::Key& source) { return {kWaitersIndex, source.Path()}; }

inline StatusOr<std::vector<core::Key>> WaitersFor(core::Reader& reader, const core::Key& source) {
  return reader.FindIndexed(kWaitersIndex, source.Path());
}

}  // namespace tutti::storage
