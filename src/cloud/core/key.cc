#include "cloud/core/key.h"

#include <algorithm>
#include <cctype>

#include "base/crypto.h"
#include "base/strings.h"

namespace tutti::core {
namespace {

constexpr size_t kLongestName = 63;

}  // namespace

const v1::ResourceOptions& OptionsOf(const google::protobuf::Descriptor* type) {
  return type->options().GetExtension(v1::resource);
}

Key Key::For(const google::protobuf::Descriptor* type, std::string_view project, std::string_view name) {
  const v1::ResourceOptions& options = OptionsOf(type);
  if (options.global()) return {options.kind(), "", std::string(name)};
  return {options.kind(), std::string(project.empty() ? kDefaultProject : project), std::string(name)};
}

std::optional<Key> Key::FromPath(std::string_view path) {
  const std::vector<std::string> parts = Split(path, '/');
  if (parts.size() != 3) return std::nullopt;
  return Key{parts[0], parts[1], parts[2]};
}

std::string Key::Path() const { return fmt::format("{}/{}/{}", kind, project, name); }

std::string Key::ToString() const {
  return fmt::format("{} {}", kind,
                     Abbreviate(project.empty() ? name : project + "/" + name, 2 * kLongestName + 1));
}

Key ReferencedKey(const google::protobuf::Descriptor* type, std::string_view project,
                  std::string_view reference) {
  const size_t slash = reference.find('/');
  if (slash == std::string_view::npos || OptionsOf(type).global()) return Key::For(type, project, reference);
  return Key::For(type, reference.substr(0, slash), reference.substr(slash + 1));
}

Status CheckName(std::string_view name, std::string_view what) {
  if (name.empty()) return InvalidArgument("{} is missing", what);
  if (name.size() > kLongestName) {
    return InvalidArgument("{} has {} characters, and the limit is {}", what, name.size(), kLongestName);
  }
  const bool plain =
      std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; });
  if (!plain || name.starts_with('-') || name.ends_with('-')) {
    return InvalidArgument(
        "{} {} is not valid; use letters, digits and hyphens, with no hyphen first or last", what,
        Quote(name));
  }
  return OkStatus();
}

std::string ChildName(const v1::Metadata& owner, std::string_view role) {
  const std::string suffix = fmt::format("-{}-{}", role, HexEncode(Sha256(owner.uid())).substr(0, 8));
  return owner.name().substr(0, kLongestName - suffix.size()) + suffix;
}

}  // namespace tutti::core
