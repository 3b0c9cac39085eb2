#include "api/hcc/identity.h"

namespace tutti::api::hcc {

StatusOr<Groups> Groups::Read(core::Reader& reader) {
  ASSIGN_OR_RETURN(const std::vector<v1::Project> projects, reader.ListAll<v1::Project>());
  Groups groups;
  for (const v1::Project& project : projects) {
    groups.projects_[project.metadata().number()] = project.metadata().name();
    groups.ids_[project.metadata().name()] = project.metadata().number();
  }
  return groups;
}

StatusOr<std::string> Groups::Project(int64_t group) const {
  if (group == 0) return InvalidArgument("groupID is missing");
  const auto found = projects_.find(group);
  if (found == projects_.end()) return NotFound("group {} does not exist, or you have no role in it", group);
  return found->second;
}

int64_t Groups::Id(std::string_view project) const {
  const auto found = ids_.find(project);
  return found == ids_.end() ? 0 : found->second;
}

StatusOr<std::string> ProjectOfGroup(core::Reader& reader, int64_t group) {
  ASSIGN_OR_RETURN(const Groups groups, Groups::Read(reader));
  return groups.Project(group);
}

StatusOr<int64_t> GroupOfProject(core::Reader& reader, std::string_view project) {
  ASSIGN_OR_RETURN(const v1::Project found, reader.Get<v1::Project>("", project));
  return found.metadata().number();
}

}  // namespace tutti::api::hcc
