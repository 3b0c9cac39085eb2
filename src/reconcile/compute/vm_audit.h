#pragma once

#include "cloud/core/findings.h"
#include "cloud/core/reader.h"
#include "drivers/qemu/hypervisor.h"

namespace tutti::reconcile {

// Checks that guests can be run, and compares this host's machines with its processes, folders and claims.
Status AuditVms(const qemu::Hypervisor& hypervisor, core::Reader& reader, core::Findings& findings);

}  // namespace tutti::reconcile
