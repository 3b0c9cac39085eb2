#include "cloud/kube/node_images.h"

#include <algorithm>
#include <tuple>

#include "base/strings.h"

namespace tutti::kube {
namespace {

// The best first: the newest Kubernetes, then the project's own, then the one that was made last.
StatusOr<std::vector<NodeImage>> NodeImagesFor(core::Reader& reader, std::string_view project,
                                               const std::string& label) {
  ASSIGN_OR_RETURN(const auto images, reader.AsSystem([&] { return reader.ListAll<v1::Image>(); }));
  std::vector<NodeImage> found;
  for (const v1::Image& image : images) {
    const bool usable =
        core::IsReady(image) && (image.spec().shared() || image.metadata().project() == project);
    if (usable && image.metadata().labels().contains(label))
      found.push_back({image, BareVersion(image.metadata().labels().at(label))});
  }
  const auto rank = [&](const NodeImage& each) {
    const v1::Metadata& metadata = each.image.metadata();
    return std::tuple(VersionNumbers(each.version), metadata.project() == project, metadata.number());
  };
  std::ranges::sort(found, [&](const NodeImage& a, const NodeImage& b) { return rank(a) > rank(b); });
  return found;
}

}  // namespace

std::string BareVersion(std::string_view text) {
  const std::string version = ToLower(Trim(text));
  return version.starts_with('v') ? version.substr(1) : version;
}

std::vector<int64_t> VersionNumbers(const std::string& version) {
  std::vector<int64_t> numbers;
  for (const std::string& part : Split(version, '.')) numbers.push_back(ParseInt(part).value_or(0));
  return numbers;
}

StatusOr<NodeImage> ChooseNodeImage(core::Reader& reader, std::string_view project, std::string_view provider,
                                    std::string_view version) {
  const std::string label = fmt::format("kubernetes-{}", provider);
  ASSIGN_OR_RETURN(std::vector<NodeImage> images, NodeImagesFor(reader, project, label));
  if (images.empty()) {
    return FailedPrecondition(
        "there is no node image for the provider {}; the operator builds one with images/kubernetes/build, "
        "and adds it with `tutti image import NAME FILE --shared --label {}=VERSION`",
        provider, label);
  }
  const std::string wanted = BareVersion(version);
  std::vector<std::string> versions;
  for (NodeImage& each : images) {
    if (wanted.empty() || each.version == wanted || each.version.starts_with(wanted + "."))
      return std::move(each);
    if (versions.empty() || versions.back() != each.version) versions.push_back(each.version);
  }
  return InvalidArgument("there is no Kubernetes version {} for the provider {}; use one of: {}",
                         Quote(version), provider, Join(versions, ", "));
}

}  // namespace tutti::kube
