#include "cloud/core/projects.h"

#include <algorithm>
#include <set>

#include "cloud/core/quota.h"
#include "cloud/core/timestamps.h"

namespace tutti::core {
namespace {

constexpr std::string_view kFormerProjects = "former-project/";

bool HasOwner(const v1::Project& project) {
  return std::ranges::any_of(project.spec().members(),
                             [](const v1::Member& member) { return member.role() == v1::OWNER; });
}

Status CheckMembers(const Change<v1::Project>& change) {
  std::set<std::string_view> accounts;
  for (const v1::Member& member : change.after.spec().members()) {
    if (member.account().empty()) return InvalidArgument("spec.members: a member has no account");
    if (member.role() == v1::ROLE_UNSPECIFIED) {
      return InvalidArgument("spec.members: {} needs a role: viewer, editor or owner", member.account());
    }
    if (!accounts.insert(member.account()).second) {
      return InvalidArgument("spec.members: {} is listed twice", member.account());
    }
  }
  if (!change.txn.caller().administrator && !HasOwner(change.after)) {
    return FailedPrecondition(
        "this would leave project {} without an owner; make someone else an owner first",
        change.after.metadata().name());
  }
  return OkStatus();
}

void AddDefaultLimits(Cloud& cloud, Amounts& quota) {
  // Every kind is bounded, so that no tenant can fill the store.
  constexpr int64_t kDefaultCount = 100;
  quota.insert(cloud.settings().default_quota.begin(), cloud.settings().default_quota.end());
  for (const auto& [name, kind] : cloud.kinds().all()) {
    if (!kind.global()) quota.insert({kind.quota_name(), kDefaultCount});
  }
}

Status PrepareProject(Change<v1::Project>& change) {
  Cloud& cloud = change.txn.cloud();
  Amounts& quota = *change.after.mutable_spec()->mutable_quota();
  RETURN_IF_ERROR(CheckQuotaNames(cloud.kinds(), Footprint(quota.begin(), quota.end())));
  if (change.before == nullptr) {
    RETURN_IF_ERROR(change.txn.caller().RequireAdministrator("create a project"));
    if (change.after.metadata().name() != kDefaultProject) AddDefaultLimits(cloud, quota);
  }
  return CheckMembers(change);
}

Status CheckProjectDeletion(Transaction& txn, const v1::Project& project) {
  RETURN_IF_ERROR(txn.caller().RequireAdministrator("delete a project"));
  if (project.metadata().name() != kDefaultProject) return OkStatus();
  return FailedPrecondition("the project default cannot be deleted; it always exists");
}

Status RememberIfDropped(Transaction& txn, const v1::Project* before, const v1::Project* after) {
  if (after != nullptr) return OkStatus();
  v1::Metadata former;
  former.set_name(before->metadata().name());
  former.set_number(before->metadata().number());
  *former.mutable_create_time() = before->metadata().create_time();
  *former.mutable_delete_time() = ToTimestamp(txn.now());
  txn.Put(fmt::format("{}{}", kFormerProjects, former.number()), former);
  return OkStatus();
}

// Only an owner changes the project itself.
v1::Role RoleOnProject(const Caller& caller, const v1::Project& project) {
  const v1::Role role = caller.RoleIn(project.metadata().name());
  return role == v1::EDITOR ? v1::VIEWER : role;
}

}  // namespace

void RegisterProjects(Registry& kinds) {
  kinds.Add<v1::Project>({.prepare = PrepareProject,
                          .on_write = RememberIfDropped,
                          .before_delete = CheckProjectDeletion,
                          .role = RoleOnProject});
}

Status EnsureDefaultProject(Transaction& txn) {
  ASSIGN_OR_RETURN(const std::optional<v1::Project> existing, txn.Find<v1::Project>("", kDefaultProject));
  if (existing) return OkStatus();
  v1::Project project;
  project.mutable_metadata()->set_name(std::string(kDefaultProject));
  return txn.Create(project).status();
}

StatusOr<std::vector<v1::Metadata>> FormerProjects(Reader& reader) {
  return reader.ScanMessages<v1::Metadata>(kFormerProjects);
}

}  // namespace tutti::core
