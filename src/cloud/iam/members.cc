#include "cloud/iam/members.h"

#include <algorithm>

#include "base/strings.h"
#include "cloud/core/timestamps.h"
#include "cloud/iam/accounts.h"

namespace tutti::iam {
namespace {

using MemberList = google::protobuf::RepeatedPtrField<v1::Member>;

StatusOr<v1::Project> EditMembers(core::Transaction& txn, std::string_view project,
                                  const std::function<Status(MemberList&)>& edit) {
  if (project.empty()) project = core::kDefaultProject;
  RETURN_IF_ERROR(txn.caller().Require(v1::OWNER, project));
  return txn.Update<v1::Project>(core::KeyFor<v1::Project>("", project), [&](v1::Project& edited) {
    return edit(*edited.mutable_spec()->mutable_members());
  });
}

MemberList::iterator FindMember(MemberList& members, std::string_view account) {
  return std::find_if(members.begin(), members.end(), [&](const v1::Member& member) {
    return ToLower(member.account()) == ToLower(account);
  });
}

}  // namespace

v1::Role RoleOf(const v1::Project& project, std::string_view account) {
  for (const v1::Member& member : project.spec().members()) {
    if (member.account() == account) return member.role();
  }
  return v1::ROLE_UNSPECIFIED;
}

StatusOr<std::map<std::string, v1::Role, std::less<>>> RolesOf(core::Reader& reader,
                                                               std::string_view account) {
  ASSIGN_OR_RETURN(const std::vector<v1::Project> projects, reader.Holders<v1::Project>(AccountKey(account)));
  std::map<std::string, v1::Role, std::less<>> roles;
  for (const v1::Project& project : projects) {
    if (const v1::Role role = RoleOf(project, account); role != v1::ROLE_UNSPECIFIED) {
      roles.emplace(project.metadata().name(), role);
    }
  }
  return roles;
}

StatusOr<v1::Project> AddMember(core::Transaction& txn, const v1::AddMemberRequest& request) {
  return EditMembers(txn, request.project(), [&](MemberList& members) -> Status {
    ASSIGN_OR_RETURN(const std::optional<core::Key> account, FindAccountByName(txn, request.name()));
    if (!account) return NotFound("account {} does not exist", Quote(request.name()));
    const auto present = FindMember(members, account->name);
    v1::Member& member = present == members.end() ? *members.Add() : *present;
    member.set_account(account->name);
    member.set_role(request.role() == v1::ROLE_UNSPECIFIED ? v1::EDITOR : request.role());
    return OkStatus();
  });
}

StatusOr<v1::Project> RemoveMember(core::Transaction& txn, const v1::RemoveMemberRequest& request) {
  return EditMembers(txn, request.project(), [&](MemberList& members) {
    const auto present = FindMember(members, request.name());
    if (present == members.end())
      return NotFound("account {} is no member of the project", Quote(request.name()));
    members.erase(present);
    return OkStatus();
  });
}

v1::Identity DescribeCaller(const core::Caller& caller) {
  v1::Identity identity;
  identity.set_account(caller.name);
  identity.set_administrator(caller.administrator);
  identity.set_is_operator(caller.is_operator);
  for (const auto& [project, role] : caller.roles) {
    v1::Identity::Membership& membership = *identity.add_memberships();
    membership.set_project(project);
    membership.set_role(role);
  }
  identity.set_token_name(caller.token);
  if (caller.expiry) *identity.mutable_token_expire_time() = core::ToTimestamp(*caller.expiry);
  return identity;
}

}  // namespace tutti::iam
