#pragma once

#include "api/transport/method_table.h"
#include "cloud/secrets/database_password.h"

namespace tutti::api {

void AddBillingMethods(MethodTable& table);
void AddDatabasePasswordMethods(MethodTable& table, secrets::DatabasePassword& password);

}  // namespace tutti::api
