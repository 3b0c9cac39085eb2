// Starting a guest's process. Its volumes, its ports and the boot are recorded first, so a crash at any point
// leaves either a process that the next pass adopts, or a record that it simply starts from again.
#pragma once

#include <string>

#include "reconcile/compute/vm_visit.h"

namespace tutti::reconcile {

// Blank once the process exists, not yet running; else what to wait for. FAILED_PRECONDITION if trying again
// would not help.
StatusOr<std::string> StartGuest(VmVisit& visit);

}  // namespace tutti::reconcile
