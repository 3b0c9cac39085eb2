// HCloud-Classic's methods for bills, groups and the database password. What is slow runs on `threads`.
#pragma once

#include "api/transport/method_table.h"
#include "cloud/network/policy.h"
#include "cloud/secrets/database_password.h"

namespace tutti::api::hcc {

// GetBillingData and GetBillingDetail. `policy` must outlive the table.
void AddPianoBillingMethods(MethodTable& table, ThreadPool& threads, const network::Policy& policy);
// GetGroupList, GetQuota and GetCharge.
void AddPiccoloGroupMethods(MethodTable& table);
void AddHornMethods(MethodTable& table, ThreadPool& threads, secrets::DatabasePassword& password);

}  // namespace tutti::api::hcc
