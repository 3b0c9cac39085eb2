#pragma once

#include "cloud/core/reader.h"
#include "tutti/v1/block.pb.h"

namespace tutti::block {

// The data path's counters, which are never stored. Thread-safe.
class Meters {
 public:
  virtual ~Meters() = default;

  // The sum over block devices, exports or remote controllers that the caller may see. A controller, a target
  // or a subsystem counts what went through it to its disks.
  virtual StatusOr<v1::BlockStats> Measure(core::Reader& reader, const std::vector<core::Key>& keys) = 0;
};

}  // namespace tutti::block
