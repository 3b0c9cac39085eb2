#include "cloud/core/update_mask.h"

#include <google/protobuf/util/field_mask_util.h>

#include "base/strings.h"
#include "cloud/core/fields.h"

namespace tutti::core {
namespace {

using google::protobuf::util::FieldMaskUtil;

bool IsWritable(std::string_view path) {
  return path == "spec" || path.starts_with("spec.") || path == "metadata.labels" ||
         path == "metadata.annotations" || path == "metadata.display_name";
}

bool IsSingleMessage(const Field& field) { return field.message_type() != nullptr && !field.is_repeated(); }

void ReplaceField(const Message& from, const Field& field, Message& to) {
  const std::unique_ptr<Message> copy(from.New());
  copy->CopyFrom(from);
  to.GetReflection()->SwapFields(&to, copy.get(), {&field});
}

// Copies into `merged` the secret and immutable fields of `stored` that it lacks.
void KeepFixedFields(const Message& stored, Message& merged) {
  const auto& access = *stored.GetReflection();
  std::vector<const Field*> fields;
  access.ListFields(stored, &fields);
  for (const Field* field : fields) {
    const bool fixed =
        field->options().GetExtension(v1::secret) || field->options().GetExtension(v1::immutable);
    const bool given =
        field->is_repeated() ? access.FieldSize(merged, field) > 0 : access.HasField(merged, field);
    if (fixed && !given) {
      ReplaceField(stored, *field, merged);
    } else if (given && IsSingleMessage(*field)) {
      KeepFixedFields(access.GetMessage(stored, field), *access.MutableMessage(&merged, field));
    }
  }
}

void ReplacePath(const Message& wanted, const std::vector<const Field*>& path, Message& stored) {
  const Message* from = &wanted;
  Message* to = &stored;
  for (size_t depth = 0; depth + 1 < path.size(); ++depth) {
    from = &from->GetReflection()->GetMessage(*from, path[depth]);
    to = to->GetReflection()->MutableMessage(to, path[depth]);
  }
  const Field& field = *path.back();
  const std::unique_ptr<Message> before(to->New());
  before->CopyFrom(*to);
  ReplaceField(*from, field, *to);
  const auto& access = *to->GetReflection();
  if (IsSingleMessage(field) && (path.size() == 1 || access.HasField(*to, &field))) {
    KeepFixedFields(access.GetMessage(*before, &field), *access.MutableMessage(to, &field));
  }
}

std::vector<std::string> PathsSetIn(const Message& wanted) {
  std::vector<std::string> paths;
  ForEachField(wanted, [&](const Message& /*holder*/, const Field& /*field*/, const std::string& path) {
    if (IsWritable(path) && std::ranges::count(path, '.') == 1) paths.push_back(path);
  });
  return paths;
}

}  // namespace

Status ApplyUpdateMask(const Message& wanted, const std::vector<std::string>& paths, Message& stored) {
  const std::vector<std::string> everything = {"spec", "metadata.labels", "metadata.annotations",
                                               "metadata.display_name"};
  for (const std::string& path : paths.empty()                            ? PathsSetIn(wanted)
                                 : paths == std::vector<std::string>{"*"} ? everything
                                                                          : paths) {
    // These pick the resource and its version; a mask that is derived from a JSON body has them.
    if (path == "metadata.name" || path == "metadata.project" || path == "metadata.version") continue;
    std::vector<const Field*> fields;
    if (!FieldMaskUtil::GetFieldDescriptors(wanted.GetDescriptor(), path, &fields) || fields.empty()) {
      return InvalidArgument("update_mask names {}, which a {} does not have", Quote(path),
                             wanted.GetDescriptor()->name());
    }
    if (!IsWritable(path)) {
      return InvalidArgument(
          "update_mask names {}, which is read-only; the spec, labels, annotations and display_name can "
          "change",
          path);
    }
    ReplacePath(wanted, fields, stored);
  }
  return OkStatus();
}

}  // namespace tutti::core
