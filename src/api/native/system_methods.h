#pragma once

#include "api/transport/method_table.h"
#include "cloud/core/audit.h"

namespace tutti::api {

// ProjectService and SystemService. `diagnose` runs the doctor's checks.
void AddSystemMethods(MethodTable& table, const core::RefusalLog& refusals,
                      std::function<v1::Diagnosis()> diagnose);

}  // namespace tutti::api
