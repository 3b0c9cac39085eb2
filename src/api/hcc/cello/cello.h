// Cello: pools, and the volumes that servers reach over iSCSI.
#pragma once

#include "api/transport/method_table.h"
#include "cloud/storage/pool_gauge.h"

namespace tutti::api::hcc::cello {

// What Cello needs beside the records. It must outlive the method table's use.
struct Services {
  storage::PoolGauge gauge;
  // Blocks until `condition` holds, which it checks whenever the resource changes. False after a few seconds.
  std::function<StatusOr<bool>(const core::Key&, const std::function<StatusOr<bool>()>& condition)> await;
  // For the calls that await, which must not hold up the API's own threads.
  ThreadPool& waiters;
};

void AddMethods(MethodTable& table, const Services& services);

}  // namespace tutti::api::hcc::cello
