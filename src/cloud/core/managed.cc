#include "cloud/core/managed.h"

#include "base/strings.h"

namespace tutti::core {

bool IsManaged(const v1::Metadata& metadata) {
  return metadata.annotations().contains(std::string(kManagedAnnotation));
}

void MarkManaged(v1::Metadata& metadata) {
  (*metadata.mutable_annotations())[std::string(kManagedAnnotation)] = "true";
}

Status CheckNotManaged(const Caller& caller, const Resource& resource) {
  if (caller.administrator || !IsManaged(resource.metadata())) return OkStatus();
  return PermissionDenied("{} is a part of {}; change or delete that instead", resource.key().ToString(),
                          ReplaceAll(resource.metadata().owner(), "/", " "));
}

Status CheckManagedAnnotation(const Caller& caller, const Resource& requested) {
  if (!IsManaged(requested.metadata())) return OkStatus();
  RETURN_IF_ERROR(caller.RequireAdministrator(fmt::format("set the annotation {}", kManagedAnnotation)));
  const v1::Metadata& metadata = requested.metadata();
  if (metadata.annotations().at(std::string(kManagedAnnotation)) == "true" && !metadata.owner().empty()) {
    return OkStatus();
  }
  return InvalidArgument("the annotation {} can only be \"true\", on a resource that has an owner",
                         kManagedAnnotation);
}

}  // namespace tutti::core
