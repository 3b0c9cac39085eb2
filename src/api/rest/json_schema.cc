#include "api/rest/json_schema.h"

#include "base/strings.h"

namespace tutti::rest {
namespace {

nlohmann::json TypedSchema(const char* type, const char* format) {
  return {{"type", type}, {"format", format}};
}

nlohmann::json SchemaOfEnum(const google::protobuf::EnumDescriptor& type) {
  nlohmann::json names = nlohmann::json::array();
  for (int i = 0; i < type.value_count(); ++i) names.push_back(type.value(i)->name());
  return {{"type", "string"}, {"enum", names}};
}

// Protobuf's own messages have JSON forms of their own.
nlohmann::json SchemaOfWellKnown(const Descriptor& type) {
  if (type.name() == "Timestamp") return TypedSchema("string", "date-time");
  if (type.name() == "Duration" || type.name() == "FieldMask") return {{"type", "string"}};
  // Wrappers and Value can be anything; the rest are objects.
  if (type.name().ends_with("Value")) return nlohmann::json::object();
  return {{"type", "object"}, {"additionalProperties", true}};
}

}  // namespace

std::string FlowComment(const std::string& comment) { return Join(Words(comment), " "); }

nlohmann::json SchemaCatalog::OfMessage(const Descriptor& type, bool camel_case) {
  if (type.file()->package() == "google.protobuf") return SchemaOfWellKnown(type);
  if (!schemas_.contains(type.full_name())) Define(type, camel_case);
  return {{"$ref", "#/components/schemas/" + type.full_name()}};
}

void SchemaCatalog::Define(const Descriptor& type, bool camel_case) {
  // Entered before its fields, which may lead back to it.
  nlohmann::json& schema = schemas_[type.full_name()];
  schema = {{"type", "object"}, {"additionalProperties", false}, {"properties", nlohmann::json::object()}};
  if (const std::string comment = CommentOf(type); !comment.empty()) schema["description"] = comment;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    nlohmann::json property = OfField(field, camel_case);
    if (const std::string comment = CommentOf(field); !comment.empty()) {
      // OpenAPI ignores whatever stands beside a reference.
      if (property.contains("$ref")) property = {{"allOf", nlohmann::json::array({property})}};
      property["description"] = comment;
    }
    schema["properties"][camel_case ? field.json_name() : field.name()] = std::move(property);
  }
}

nlohmann::json SchemaCatalog::OfField(const FieldDescriptor& field, bool camel_case) {
  if (field.is_map()) {
    return {{"type", "object"},
            {"additionalProperties", OfElement(*field.message_type()->map_value(), camel_case)}};
  }
  if (field.is_repeated()) return {{"type", "array"}, {"items", OfElement(field, camel_case)}};
  return OfElement(field, camel_case);
}

nlohmann::json SchemaCatalog::OfElement(const FieldDescriptor& field, bool camel_case) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return OfMessage(*field.message_type(), camel_case);
    case FieldDescriptor::CPPTYPE_ENUM:
      return SchemaOfEnum(*field.enum_type());
    case FieldDescriptor::CPPTYPE_BOOL:
      return {{"type", "boolean"}};
    case FieldDescriptor::CPPTYPE_INT32:
      return TypedSchema("integer", "int32");
    case FieldDescriptor::CPPTYPE_UINT32:
      return TypedSchema("integer", "int64");
    case FieldDescriptor::CPPTYPE_INT64:
    case FieldDescriptor::CPPTYPE_UINT64:
      return TypedSchema("string", field.cpp_type_name());
    case FieldDescriptor::CPPTYPE_FLOAT:
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return TypedSchema("number", field.cpp_type_name());
    case FieldDescriptor::CPPTYPE_STRING:
      break;
  }
  if (field.type() == FieldDescriptor::TYPE_BYTES) return TypedSchema("string", "byte");
  return {{"type", "string"}};
}

}  // namespace tutti::rest
