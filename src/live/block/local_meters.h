#pragma once

#include "cloud/block/meters.h"
#include "drivers/blockd/supervisor.h"

namespace tutti::live {

// Asks this host's tutti-blockd.
class LocalMeters final : public block::Meters {
 public:
  explicit LocalMeters(blockd::Supervisor& supervisor) : supervisor_(supervisor) {}

  StatusOr<v1::BlockStats> Measure(core::Reader& reader, const std::vector<core::Key>& keys) override;

 private:
  blockd::Supervisor& supervisor_;
};

}  // namespace tutti::live
