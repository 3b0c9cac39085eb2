// JunimoHost's API, as a translation: an account is an Account with a project of its own, a server is a
// HostedServer in that project, and their ids are their metadata.number.
#pragma once

#include "api/transport/method_table.h"
#include "cloud/iam/logins.h"
#include "cloud/iam/rate_limiter.h"

namespace tutti::api::junimo {

inline constexpr JsonStyle kJson = {.camel_case = true, .zero_values = true};

// With `open_sign_up` anybody may make an account, at its rate; if it is null, only administrators may.
void AddAccountMethods(MethodTable& table, iam::Logins& logins, iam::RateLimiter* open_sign_up);

void AddProvisionerMethods(MethodTable& table);

// NOT_FOUND unless it is the caller's own, or the caller is an administrator; and once it is being deleted.
StatusOr<v1::Account> GetAccountById(core::Reader& reader, int64_t id);

}  // namespace tutti::api::junimo
