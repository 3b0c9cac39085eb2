#pragma once

#include <google/protobuf/descriptor.h>

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "tutti/v1/common.pb.h"

namespace tutti::core {

inline constexpr std::string_view kDefaultProject = "default";

// The options that make a message a kind.
const v1::ResourceOptions& OptionsOf(const google::protobuf::Descriptor* type);

// Names one resource.
struct Key {
  // A blank project is the default one; a global kind has none, whatever is passed.
  static Key For(const google::protobuf::Descriptor* type, std::string_view project, std::string_view name);
  // Reads what Path writes.
  static std::optional<Key> FromPath(std::string_view path);

  // "volume/default/data", for store keys.
  std::string Path() const;
  // "volume default/data" or "pool fast", for messages.
  std::string ToString() const;

  auto operator<=>(const Key&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs.

  std::string kind;
  std::string project;
  std::string name;
};

template <class R>
Key KeyFor(std::string_view project, std::string_view name) {
  return Key::For(R::descriptor(), project, name);
}

template <class R>
Key KeyOf(const R& resource) {
  return KeyFor<R>(resource.metadata().project(), resource.metadata().name());
}

// The target of a reference, "name" or "project/name", that a resource in `project` holds.
Key ReferencedKey(const google::protobuf::Descriptor* type, std::string_view project,
                  std::string_view reference);

template <class R>
Key ReferencedKey(std::string_view project, std::string_view reference) {
  return ReferencedKey(R::descriptor(), project, reference);
}

// 1 to 63 letters, digits and hyphens, with no hyphen first or last. `what` is the field, for the error.
Status CheckName(std::string_view name, std::string_view what);

// A valid name for a child of `owner` that no other owner derives: "web-root-1f0c9a2e".
std::string ChildName(const v1::Metadata& owner, std::string_view role);

}  // namespace tutti::core
