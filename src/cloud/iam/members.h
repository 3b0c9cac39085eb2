// An account's roles in projects. They are kept in each project's spec.
#pragma once

#include <map>
#include <string>

#include "cloud/core/transaction.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::iam {

// ROLE_UNSPECIFIED if the account is no member.
v1::Role RoleOf(const v1::Project& project, std::string_view account);

// By project. Unchecked.
StatusOr<std::map<std::string, v1::Role, std::less<>>> RolesOf(core::Reader& reader,
                                                               std::string_view account);

// For the project's owners.
StatusOr<v1::Project> AddMember(core::Transaction& txn, const v1::AddMemberRequest& request);
StatusOr<v1::Project> RemoveMember(core::Transaction& txn, const v1::RemoveMemberRequest& request);

v1::Identity DescribeCaller(const core::Caller& caller);

}  // namespace tutti::iam
