#include "cloud/core/caller.h"

#include "base/strings.h"

namespace tutti::core {

v1::Role Caller::RoleIn(std::string_view project) const {
  if (administrator) return v1::OWNER;
  if (const auto found = roles.find(project); found != roles.end()) return found->second;
  return is_operator ? v1::VIEWER : v1::ROLE_UNSPECIFIED;
}

Status Caller::Require(v1::Role role, std::string_view project) const {
  const v1::Role held = RoleIn(project);
  if (held == v1::ROLE_UNSPECIFIED) return NoSuchProject(project);
  if (held >= role) return OkStatus();
  return PermissionDenied(
      "this takes the role {} in project {}, where {} has the role {}; ask the project's owner",
      ToLower(v1::Role_Name(role)), project, name, ToLower(v1::Role_Name(held)));
}

Status Caller::RequireAdministrator(std::string_view action) const {
  return administrator ? OkStatus() : PermissionDenied("only an administrator can {}", action);
}

Status Caller::RequireOperator(std::string_view action) const {
  return administrator || is_operator
             ? OkStatus()
             : PermissionDenied("only an operator or an administrator can {}", action);
}

Status NoSuchProject(std::string_view project) {
  return NotFound("project {} does not exist, or you have no role in it; `tutti project list` shows yours",
                  Quote(project));
}

}  // namespace tutti::core
