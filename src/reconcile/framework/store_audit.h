#pragma once

#include "cloud/core/cloud.h"
#include "cloud/core/findings.h"

namespace tutti::reconcile {

// Visits every stored record, a page at a time.
Status ForEachRecord(core::Reader& reader,
                     const std::function<void(const core::Key&, const std::string& stored)>& visit);

// The checks that hold for every kind: records are readable, no operation is past its deadline, every
// resource has a host that looks after it, and each project's usage is the sum of its footprints.
Status AuditStore(core::Reader& reader, core::Findings& findings);

// What an unreadable record owns looks like a leak to the other checks. This takes back their advice.
v1::Diagnosis WithSafeCures(v1::Diagnosis diagnosis);

}  // namespace tutti::reconcile
