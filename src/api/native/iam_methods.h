#pragma once

#include "api/transport/method_table.h"
#include "cloud/iam/logins.h"

namespace tutti::api {

// Registers the services of iam.proto. Register the kinds Account and Token first.
void AddIamMethods(MethodTable& table, iam::Logins& logins);

}  // namespace tutti::api
