// Accounts, and the projects that are made with them.
//
// No two accounts share a name or an e-mail address, whatever their case. An account's own project has its
// name, is owned by it and goes with it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::iam {

core::KindRules<v1::Account> AccountRules();

inline core::Key AccountKey(std::string_view name) { return core::KeyFor<v1::Account>("", name); }

// The account that a request means: a blank name is the caller's own, and any case will do. NOT_FOUND if
// the caller may not see it.
StatusOr<v1::Account> GetNamedAccount(core::Reader& reader, std::string_view name);

// By metadata.number. NOT_FOUND if the caller may not see it.
StatusOr<v1::Account> GetAccountByNumber(core::Reader& reader, int64_t number);

// Unchecked look-ups, in any case: by name, and by name or e-mail address.
StatusOr<std::optional<core::Key>> FindAccountByName(core::Reader& reader, std::string_view name);
StatusOr<std::optional<core::Key>> FindAccountByLogin(core::Reader& reader, std::string_view login);

// The name of the account's own project, or "" if it has none. Unchecked.
StatusOr<std::string> OwnProjectOf(core::Reader& reader, const std::string& account);

// Creates an account and a project of its own with the default quota. For administrators; open sign-up
// calls it through AsSystem.
StatusOr<v1::Account> CreateAccountWithProject(core::Transaction& txn, const v1::Account& account);

// The same, for somebody who chose a password: Logins::HashNewPassword gives `password_hash`.
StatusOr<v1::Account> SignUp(core::Transaction& txn, std::string_view user_name, std::string_view email,
                             const std::string& password_hash);

// Deletes an account with its tokens and its own project, which must be empty unless `options` forces it.
// For administrators; an API that lets people delete their own account calls it through AsSystem.
StatusOr<v1::Account> DeleteAccount(core::Transaction& txn, std::string_view name,
                                    const core::DeleteOptions& options);

// The distinct SSH keys of the named accounts, for a guest in `project`. Unless the caller is an
// administrator they must be its members, and one that is not looks like one that does not exist.
StatusOr<std::vector<std::string>> SshKeysOf(core::Reader& reader, std::string_view project,
                                             std::span<const std::string> accounts);

}  // namespace tutti::iam
