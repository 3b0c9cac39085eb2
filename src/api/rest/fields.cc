#include "api/rest/fields.h"

#include "base/strings.h"

namespace tutti::rest {

const FieldDescriptor* FindField(const Descriptor& type, std::string_view name) {
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->name() == name || type.field(i)->json_name() == name) return type.field(i);
  }
  return nullptr;
}

const FieldDescriptor* FindFieldPath(const Descriptor& type, std::string_view path) {
  const Descriptor* scope = &type;
  const FieldDescriptor* field = nullptr;
  for (const std::string& name : Split(path, '.')) {
    field = scope == nullptr ? nullptr : FindField(*scope, name);
    if (field == nullptr) return nullptr;
    scope = field->is_repeated() ? nullptr : ObjectTypeOf(*field);
  }
  return field;
}

const Descriptor* ObjectTypeOf(const FieldDescriptor& field) {
  const Descriptor* type = field.message_type();
  if (type == nullptr || field.is_map() || type->file()->package() == "google.protobuf") return nullptr;
  return type;
}

std::string ChildPath(const std::string& parent, const std::string& name) {
  return parent.empty() ? name : parent + "." + name;
}

}  // namespace tutti::rest
