// Starting and stopping. Each rule commits the wish and returns the machine with its new operation; one that
// has nothing to do returns it unchanged.
#pragma once

#include "cloud/core/transaction.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::compute {

// Also tries again after a failed start, and cuts short the wait before a restart.
StatusOr<v1::Vm> StartVm(core::Transaction& txn, const v1::ActionRequest& request);

// Presses the power button, and cuts the power at the deadline. A second request can only bring that forward.
StatusOr<v1::Vm> StopVm(core::Transaction& txn, const v1::StopVmRequest& request);

// A stop and a start. FAILED_PRECONDITION unless the guest runs.
StatusOr<v1::Vm> RebootVm(core::Transaction& txn, const v1::StopVmRequest& request);

// An outside operator's word on the power. It completes a start, stop or reboot that it fulfils; outside any
// operation it becomes the wanted power too. FAILED_PRECONDITION on a guest that we run.
StatusOr<v1::Vm> ReportVm(core::Transaction& txn, const v1::ReportVmRequest& request);

}  // namespace tutti::compute
