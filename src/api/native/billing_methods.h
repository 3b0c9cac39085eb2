#pragma once

#include "api/transport/method_table.h"
#include "cloud/secrets/database_password.h"

namespace tutti::api {

// What is slow runs on `threads`.
void AddBillingMethods(MethodTable& table, ThreadPool& threads);
void AddDatabasePasswordMethods(MethodTable& table, ThreadPool& threads, secrets::DatabasePassword& password);

}  // namespace tutti::api
