// Where the APIs get figures from. Samples are outside the store, with the host that took them.
#pragma once

#include <memory>

#include "cloud/monitoring/machines.h"
#include "cloud/monitoring/query.h"

namespace tutti::monitoring {

// Thread-safe, and unchecked: having the Machine is the proof that the caller may see it.
class MetricSource {
 public:
  virtual ~MetricSource() = default;

  virtual StatusOr<Tables> Answer(const Machine& machine, const Query& query) = 0;

  // Null if it has not been measured lately.
  virtual std::shared_ptr<const Sample> Latest(const Machine& machine) = 0;
};

}  // namespace tutti::monitoring
