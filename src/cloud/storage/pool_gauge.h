#pragma once

#include <functional>

#include "cloud/core/reader.h"
#include "tutti/v1/pool.pb.h"

namespace tutti::storage {

// Says how full a pool is, for which it looks at the host.
using PoolGauge = std::function<StatusOr<v1::PoolUsage>(core::Reader&, const v1::Pool&)>;

}  // namespace tutti::storage
