// The parts are merged into one JSON document with .proto field names, which protobuf then converts.
#include "api/rest/request_decoder.h"

#include <google/protobuf/field_mask.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/rest/fields.h"
#include "api/rest/json_syntax.h"
#include "base/strings.h"

namespace tutti::rest {
namespace {

using Json = nlohmann::json;

template <class Type, class Member>
std::string ListNames(const Type& type, int count, const Member* (Type::*member)(int) const) {
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i) names.push_back((type.*member)(i)->name());
  return names.empty() ? "none" : Join(names, ", ");
}

Status NormalizeObject(const Descriptor& type, const std::string& path, Json& object);

Status NormalizeValue(const FieldDescriptor& field, const std::string& path, Json& value) {
  if (const Descriptor* type = ObjectTypeOf(field)) return NormalizeObject(*type, path, value);
  if (field.message_type() == nullptr && value.is_structured()) {
    return InvalidArgument("{} must be a single value, not an {}", path, value.type_name());
  }
  const auto* choices = field.enum_type();
  if (choices != nullptr && value.is_string()) {
    const auto& name = value.get_ref<const std::string&>();
    if (choices->FindValueByName(name) == nullptr && !ParseInt(name)) {
      return InvalidArgument(
          "{} cannot be {}; the choices are {}", path, Quote(name),
          ListNames(*choices, choices->value_count(), &google::protobuf::EnumDescriptor::value));
    }
  }
  return OkStatus();
}

Status NormalizeField(const FieldDescriptor& field, const std::string& path, Json& value) {
  if (value.is_null()) return OkStatus();
  if (!field.is_repeated()) return NormalizeValue(field, path, value);
  if (field.is_map() ? !value.is_object() : !value.is_array()) {
    return InvalidArgument("{} must be a JSON {}", path, field.is_map() ? "object" : "array");
  }
  const FieldDescriptor& element = field.is_map() ? *field.message_type()->map_value() : field;
  for (const auto& item : value.items()) {
    const std::string place = fmt::format("{}[{}]", path, Abbreviate(item.key(), 64));
    if (item.value().is_null()) return InvalidArgument("{} cannot be null; leave it out", place);
    RETURN_IF_ERROR(NormalizeValue(element, place, item.value()));
  }
  return OkStatus();
}

// Gives every key its .proto name, and finds the faults for which protobuf's messages are unclear.
Status NormalizeObject(const Descriptor& type, const std::string& path, Json& object) {
  if (!object.is_object())
    return InvalidArgument("{} must be a JSON object", path.empty() ? "the body" : path);
  Json renamed = Json::object();
  for (const auto& item : object.items()) {
    const FieldDescriptor* field = FindField(type, item.key());
    if (field == nullptr) {
      return InvalidArgument("unknown field {}; the fields of {} are {}", Quote(ChildPath(path, item.key())),
                             type.name(), ListNames(type, type.field_count(), &Descriptor::field));
    }
    const std::string place = ChildPath(path, field->name());
    if (renamed.contains(field->name())) return InvalidArgument("{} is given twice", place);
    RETURN_IF_ERROR(NormalizeField(*field, place, item.value()));
    renamed[field->name()] = std::move(item.value());
  }
  object = std::move(renamed);
  return OkStatus();
}

// Lists and maps are replaced whole, as is a message that is given as {} or null.
void CollectMaskPaths(const Descriptor& type, const Json& object, const std::string& path,
                      std::vector<std::string>& paths) {
  for (const auto& item : object.items()) {
    const FieldDescriptor& field = *type.FindFieldByName(item.key());
    const Descriptor* inner = field.is_repeated() ? nullptr : ObjectTypeOf(field);
    if (inner != nullptr && !item.value().empty()) {
      CollectMaskPaths(*inner, item.value(), ChildPath(path, item.key()), paths);
    } else {
      paths.push_back(ChildPath(path, item.key()));
    }
  }
}

// A parameter's text as the JSON value that its field takes.
Json ParameterValue(const FieldDescriptor& field, const std::string& text) {
  if (field.type() != FieldDescriptor::TYPE_BOOL) return text;
  const std::string word = ToLower(text);
  // A bare "?force" means true.
  if (word.empty() || word == "true" || word == "1") return true;
  return word == "false" || word == "0" ? Json(false) : Json(text);
}

bool SaySameThing(const Json& a, const Json& b) {
  const auto text = [](const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  return text(a) == text(b);
}

// `name` is a dotted path; what follows a map's name is the key.
Status SetParameter(const Descriptor& type, const std::string& name, const std::string& text,
                    Json& document) {
  const Descriptor* scope = &type;
  const FieldDescriptor* field = nullptr;
  Json* slot = &document;
  for (size_t start = 0; start <= name.size();) {
    if (field != nullptr && field->is_map()) {
      slot = &(*slot)[name.substr(start)];
      field = field->message_type()->map_value();
      break;
    }
    const size_t end = std::min(name.find('.', start), name.size());
    field = scope == nullptr ? nullptr : FindField(*scope, name.substr(start, end - start));
    if (field == nullptr) {
      return InvalidArgument("unknown parameter {}; the fields of {} are {}", Quote(name), type.name(),
                             ListNames(type, type.field_count(), &Descriptor::field));
    }
    scope = field->is_repeated() ? nullptr : ObjectTypeOf(*field);
    slot = &(*slot)[field->name()];
    start = end + 1;
  }
  if (field->is_map() || ObjectTypeOf(*field) != nullptr) {
    return InvalidArgument("{} has parts of its own, so it cannot be a parameter; send it in the body",
                           Quote(name));
  }
  Json value = ParameterValue(*field, text);
  RETURN_IF_ERROR(NormalizeValue(*field, name, value));
  if (field->is_repeated()) {
    slot->push_back(std::move(value));
  } else if (slot->is_null() || SaySameThing(*slot, "") || SaySameThing(*slot, value)) {
    *slot = std::move(value);
  } else {
    return InvalidArgument("{} is given twice, with different values", Quote(name));
  }
  return OkStatus();
}

Status Convert(const Json& document, google::protobuf::Message& request) {
  std::string text;
  try {
    text = document.dump();
  } catch (const Json::type_error&) {
    return InvalidArgument("a parameter in the URL is not UTF-8");
  }
  const auto converted = google::protobuf::util::JsonStringToMessage(text, &request);
  if (converted.ok()) return OkStatus();
  return InvalidArgument(
      "{}", Abbreviate(ReplaceAll(std::string(converted.message()), "type TYPE_", "type "), 300));
}

void SetMaskIfAbsent(const std::vector<std::string>& paths, google::protobuf::Message& request) {
  const FieldDescriptor* field = request.GetDescriptor()->FindFieldByName("update_mask");
  if (field == nullptr || field->message_type() != google::protobuf::FieldMask::descriptor()) return;
  auto& mask =
      dynamic_cast<google::protobuf::FieldMask&>(*request.GetReflection()->MutableMessage(&request, field));
  if (mask.paths().empty()) mask.mutable_paths()->Add(paths.begin(), paths.end());
}

}  // namespace

Status DecodeRequest(const RequestParts& parts, google::protobuf::Message& request) {
  const Descriptor& type = *request.GetDescriptor();
  const FieldDescriptor* body_field = type.FindFieldByName(parts.body_field);
  const Descriptor& body_type = body_field == nullptr ? type : *body_field->message_type();
  Json body = Json::object();
  if (!Trim(parts.body).empty()) {
    ASSIGN_OR_RETURN(body, ParseJson(parts.body));
    RETURN_IF_ERROR(NormalizeObject(body_type, "", body));
  }
  const bool derives_mask = parts.is_patch && body_field != nullptr;
  std::vector<std::string> mask;
  if (derives_mask) CollectMaskPaths(body_type, body, "", mask);

  Json document = Json::object();
  (body_field == nullptr ? document : document[body_field->name()]) = std::move(body);
  for (const auto& [name, value] : parts.path_variables) {
    RETURN_IF_ERROR(SetParameter(type, name, value, document));
    // A body may repeat the name in the path, which says what to change and is no change itself.
    std::erase_if(mask, [&, &variable = name](const auto& path) {
      return ChildPath(parts.body_field, path) == variable;
    });
  }
  for (const auto& [name, value] : parts.query) RETURN_IF_ERROR(SetParameter(type, name, value, document));

  RETURN_IF_ERROR(Convert(document, request));
  if (derives_mask) SetMaskIfAbsent(mask, request);
  return OkStatus();
}

}  // namespace tutti::rest
