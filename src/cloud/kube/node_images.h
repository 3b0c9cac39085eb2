// A node image is an image with the label "kubernetes-PROVIDER", whose value is its version of Kubernetes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cloud/core/reader.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::kube {

struct NodeImage {
  v1::Image image;
  std::string version;
};

// " V1.34" gives "1.34".
std::string BareVersion(std::string_view text);
// What bare versions are ordered by. A part that is no number counts as 0.
std::vector<int64_t> VersionNumbers(const std::string& version);

// The newest of the project's own and the shared ones that has this version: "1.34.3", "v1.34", or blank for
// any. The error lists those that there are.
StatusOr<NodeImage> ChooseNodeImage(core::Reader& reader, std::string_view project, std::string_view provider,
                                    std::string_view version);

}  // namespace tutti::kube
