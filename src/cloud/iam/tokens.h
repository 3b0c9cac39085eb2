// Tokens: "tutti_NAME_SECRET". The name finds the record, which holds only a hash of the secret.
//
// A token is good while its record exists, it has not expired, and its account is neither suspended nor
// being deleted and still has the epoch that the token was issued in. Nothing is cached, so a revocation or
// a change of role holds for the very next call.
#pragma once

#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::iam {

// Of each sort: from logins, where the oldest makes way, and from CreateToken.
inline constexpr size_t kMaxTokensPerAccount = 50;

core::KindRules<v1::Token> TokenRules();

inline core::Key TokenKey(std::string_view name) { return core::KeyFor<v1::Token>("", name); }

// Reads a request's lifetime_seconds, in which 0 means `usual`.
StatusOr<Duration> ChooseLifetime(int64_t seconds, Duration usual, Duration longest);

// For the caller's own account or, by an administrator, for any.
StatusOr<v1::IssuedToken> CreateToken(core::Transaction& txn, const v1::CreateTokenRequest& request);

// For an account that has proved itself. Unchecked.
StatusOr<v1::IssuedToken> IssueLoginToken(core::Transaction& txn, const core::Key& account,
                                          Duration lifetime);

// Carries the caller's token over into its account's present epoch.
Status KeepCallersToken(core::Transaction& txn);

Status RevokeCallersToken(core::Transaction& txn);

// Who presents this token, with their present roles; or UNAUTHENTICATED.
StatusOr<core::Caller> Authenticate(core::Reader& reader, std::string_view presented);

// The tokens of an account that can never be good again. Unchecked.
StatusOr<std::vector<core::Key>> DeadTokensOf(core::Reader& reader, const core::Key& account);

}  // namespace tutti::iam
