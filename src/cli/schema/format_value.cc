#include "cli/schema/format_value.h"

#include <google/protobuf/util/time_util.h>

#include "base/units.h"
#include "cli/schema/messages.h"
#include "cli/schema/parse_value.h"
#include "cli/text/words.h"

namespace tutti::cli {
namespace {

// One value of a field, repeated or not.
struct ValueAt {
  template <class Value>
  Value Read(Value (pb::Reflection::*get)(const pb::Message&, const Field*) const,
             Value (pb::Reflection::*get_at)(const pb::Message&, const Field*, int) const) const {
    const pb::Reflection& reflection = *message.GetReflection();
    return field.is_repeated() ? (reflection.*get_at)(message, &field, index)
                               : (reflection.*get)(message, &field);
  }

  const pb::Message& message;
  const Field& field;
  int index;
};

template <class Integer>
std::string FormatInteger(Integer number, const Field& field, Wording wording) {
  if (wording == Wording::kForPeople && UnitOf(field) == v1::BYTES)
    return FormatSize(static_cast<int64_t>(number));
  if (wording == Wording::kForPeople && UnitOf(field) == v1::SECONDS) {
    return FormatDuration(std::chrono::seconds(number));
  }
  return std::to_string(number);
}

std::string FormatEnum(int number, const Field& field, Wording wording) {
  const pb::EnumValueDescriptor* value = field.enum_type()->FindValueByNumber(number);
  if (value == nullptr) return std::to_string(number);  // From a newer daemon.
  if (wording == Wording::kExact) return value->name();
  return value->name().ends_with("_UNSPECIFIED") ? "" : Hyphenated(value->name());
}

std::string FormatMessage(const pb::Message& part, const Field& field, Wording wording) {
  if (IsTimestamp(field)) {
    auto time = As<pb::Timestamp>(part);
    if (wording == Wording::kForPeople) time.clear_nanos();
    return pb::util::TimeUtil::ToString(time);
  }
  if (field.is_map())
    return GetText(part, "key") + "=" + FormatValue(part, *FieldNamed(part, "value"), 0, wording);
  std::vector<std::string> pairs;
  for (const Field* inner : FieldsOf(*part.GetDescriptor())) {
    for (int i = 0; i < ValueCount(part, *inner); ++i) {
      pairs.push_back(ShortName(*inner) + "=" + FormatValue(part, *inner, i, wording));
    }
  }
  return Join(pairs, ",");
}

}  // namespace

std::string FormatValue(const pb::Message& message, const Field& field, int index, Wording wording) {
  using R = pb::Reflection;
  const ValueAt value{message, field, index};
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return FormatInteger(value.Read(&R::GetInt32, &R::GetRepeatedInt32), field, wording);
    case Field::CPPTYPE_INT64:
      return FormatInteger(value.Read(&R::GetInt64, &R::GetRepeatedInt64), field, wording);
    case Field::CPPTYPE_UINT32:
      return FormatInteger(value.Read(&R::GetUInt32, &R::GetRepeatedUInt32), field, wording);
    case Field::CPPTYPE_UINT64:
      return FormatInteger(value.Read(&R::GetUInt64, &R::GetRepeatedUInt64), field, wording);
    case Field::CPPTYPE_DOUBLE:
      return fmt::to_string(value.Read(&R::GetDouble, &R::GetRepeatedDouble));
    case Field::CPPTYPE_FLOAT:
      return fmt::to_string(value.Read(&R::GetFloat, &R::GetRepeatedFloat));
    case Field::CPPTYPE_BOOL: {
      const bool set = value.Read(&R::GetBool, &R::GetRepeatedBool);
      if (wording == Wording::kExact) return fmt::to_string(set);
      return set ? "yes" : "no";
    }
    case Field::CPPTYPE_ENUM:
      return FormatEnum(value.Read(&R::GetEnumValue, &R::GetRepeatedEnumValue), field, wording);
    case Field::CPPTYPE_STRING: {
      const std::string text = value.Read(&R::GetString, &R::GetRepeatedString);
      return field.type() == Field::TYPE_BYTES ? Base64Encode(text) : text;
    }
    case Field::CPPTYPE_MESSAGE:
      break;
  }
  return FormatMessage(MessageAt(message, field, index), field, wording);
}

std::string FormatPath(const pb::Message& message, std::string_view path) {
  const size_t dot = path.find('.');
  const Field* field = FieldNamed(message, std::string(path.substr(0, dot)));
  if (field == nullptr) return "";
  const int count = field->is_repeated() || IsTimestamp(*field) ? ValueCount(message, *field) : 1;
  std::vector<std::string> values;
  for (int i = 0; i < count; ++i) {
    std::string value = dot == std::string_view::npos
                            ? FormatValue(message, *field, i, Wording::kForPeople)
                            : FormatPath(MessageAt(message, *field, i), path.substr(dot + 1));
    if (!value.empty()) values.push_back(std::move(value));
  }
  return Join(values, ",");
}

int ValueCount(const pb::Message& message, const Field& field) {
  if (field.is_repeated()) return message.GetReflection()->FieldSize(message, &field);
  return message.GetReflection()->HasField(message, &field) ? 1 : 0;
}

const pb::Message& MessageAt(const pb::Message& message, const Field& field, int index) {
  const pb::Reflection& reflection = *message.GetReflection();
  return field.is_repeated() ? reflection.GetRepeatedMessage(message, &field, index)
                             : reflection.GetMessage(message, &field);
}

}  // namespace tutti::cli
