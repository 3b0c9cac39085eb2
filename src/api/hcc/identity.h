// How HCloud-Classic names things: a group is a project, known by its number, and all else goes by its UUID.
#pragma once

#include <map>

#include "base/strings.h"
#include "cloud/core/reader.h"

namespace tutti::api::hcc {

// The project `default`.
inline constexpr int64_t kMasterGroup = 1;

// The projects that one caller may see.
class Groups {
 public:
  static StatusOr<Groups> Read(core::Reader& reader);

  // NOT_FOUND also for one that the caller may not see, and INVALID_ARGUMENT for 0.
  StatusOr<std::string> Project(int64_t group) const;
  // 0 for one that the caller may not see.
  int64_t Id(std::string_view project) const;
  const std::map<int64_t, std::string>& projects() const { return projects_; }

 private:
  std::map<int64_t, std::string> projects_;
  std::map<std::string, int64_t, std::less<>> ids_;
};

// The same, for a single look-up.
StatusOr<std::string> ProjectOfGroup(core::Reader& reader, int64_t group);
StatusOr<int64_t> GroupOfProject(core::Reader& reader, std::string_view project);

// Like Reader::Get. `noun` is this API's word for the kind, such as "subnet". It reads every resource of the
// kind, so a kind that has an index of UUIDs should use that.
template <class R>
StatusOr<R> GetByUuid(core::Reader& reader, std::string_view uuid, std::string_view noun,
                      v1::Role role = v1::VIEWER) {
  if (uuid.empty()) return InvalidArgument("the UUID of the {} is missing", noun);
  const std::string wanted = ToLower(uuid);
  ASSIGN_OR_RETURN(const std::vector<R> resources, reader.ListAll<R>());
  for (const R& resource : resources) {
    if (resource.metadata().uid() == wanted) return reader.Get<R>(core::KeyOf(resource), role);
  }
  return NotFound("{} {} does not exist", noun, Abbreviate(uuid, 64));
}

}  // namespace tutti::api::hcc
