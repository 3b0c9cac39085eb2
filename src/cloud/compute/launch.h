#pragma once

#include "cloud/core/transaction.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::compute {

// Creates a machine with a root volume and a port that are deleted with it. As it is one rule, a refusal
// leaves nothing behind.
StatusOr<v1::Vm> LaunchVm(core::Transaction& txn, const v1::LaunchVmRequest& request,
                          const core::CreateOptions& options = {});

}  // namespace tutti::compute
