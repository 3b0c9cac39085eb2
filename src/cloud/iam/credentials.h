// The rules that change how an account gets in: passwords, invitations, resets and suspension. The slow
// hashing happens before them, in logins.h.
#pragma once

#include <string>

#include "cloud/core/transaction.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::iam {

inline constexpr const char* kInvitationIndex = "account.invitation";

// Sets the password, withdraws any invitation, and revokes every token but the caller's. Unchecked.
StatusOr<v1::Account> StorePassword(core::Transaction& txn, const core::Key& account,
                                    const std::string& hash);

// The account that an invitation is for, or UNAUTHENTICATED.
StatusOr<core::Key> FindInvited(core::Reader& reader, std::string_view code);

// The rest are for administrators.
StatusOr<v1::Invitation> EnrolAccount(core::Transaction& txn, const v1::EnrolAccountRequest& request);
StatusOr<v1::Invitation> InviteAccount(core::Transaction& txn, const v1::InviteAccountRequest& request);
StatusOr<v1::Invitation> ResetAccount(core::Transaction& txn, const v1::InviteAccountRequest& request);
StatusOr<v1::Account> SetSuspended(core::Transaction& txn, std::string_view name, bool suspended);

}  // namespace tutti::iam
