#include "cli/schema/parse_value.h"

#include <google/protobuf/util/time_util.h>

#include <charconv>
#include <limits>

#include "base/units.h"
#include "cli/schema/messages.h"
#include "cli/text/words.h"

namespace tutti::cli {
namespace {

template <class Value>
using Setter = void (pb::Reflection::*)(pb::Message*, const Field*, Value) const;

template <class Value>
Status Store(pb::Message& message, const Field& field, StatusOr<Value> value, Setter<Value> set,
             Setter<Value> add) {
  RETURN_IF_ERROR(value);
  (message.GetReflection()->*(field.is_repeated() ? add : set))(&message, &field, *std::move(value));
  return OkStatus();
}

StatusOr<int64_t> ParseWholeNumber(v1::Unit unit, std::string_view text) {
  if (unit == v1::BYTES) return ParseSize(text);
  if (unit == v1::SECONDS) {
    ASSIGN_OR_RETURN(const Duration duration, ParseDuration(text));
    if (duration % 1s != 0s) return InvalidArgument("{} is not a whole number of seconds", Quote(text));
    return duration / 1s;
  }
  if (text.ends_with(".0")) text.remove_suffix(2);  // As programs that know only real numbers write it.
  if (const std::optional<int64_t> number = ParseInt(Trim(text))) return *number;
  return InvalidArgument("{} is not a whole number", Quote(text));
}

template <class Integer>
StatusOr<Integer> ParseInteger(const Field& field, std::string_view text) {
  ASSIGN_OR_RETURN(const int64_t number, ParseWholeNumber(UnitOf(field), text));
  if (!std::in_range<Integer>(number)) return InvalidArgument("{} is out of range", number);
  return static_cast<Integer>(number);
}

template <class Real>
StatusOr<Real> ParseReal(std::string_view text) {
  Real number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    return InvalidArgument("{} is not a number", Quote(text));
  }
  return number;
}

StatusOr<int> ParseEnum(const pb::EnumDescriptor& type, std::string_view text) {
  for (int i = 0; i < type.value_count(); ++i) {
    if (Hyphenated(type.value(i)->name()) == Hyphenated(ToLower(text))) return type.value(i)->number();
  }
  return InvalidArgument("{} is not one of {}", Quote(text), Join(EnumChoices(type), ", "));
}

StatusOr<std::string> ParseString(const Field& field, std::string_view text) {
  // The spaces keep its first two bytes from being taken for a sign of UTF-16.
  if (field.type() == Field::TYPE_STRING && !DecodeText("  " + std::string(text)).ok()) {
    return InvalidArgument("the value is not UTF-8 text");
  }
  return std::string(text);
}

Status AssignPairs(pb::Message& message, std::string_view text) {
  std::vector<std::pair<const Field*, std::string>> pairs;
  for (const std::string& piece : Split(text, ',')) {
    const size_t equals = piece.find('=');
    const StatusOr<const Field*> field = LookUpField(*message.GetDescriptor(), Trim(piece.substr(0, equals)));
    if (equals != std::string::npos) {
      RETURN_IF_ERROR(field);
      pairs.emplace_back(*field, piece.substr(equals + 1));
    } else if (field.ok() && (*field)->type() == Field::TYPE_BOOL) {
      pairs.emplace_back(*field, "true");
    } else if (!pairs.empty()) {
      pairs.back().second += "," + piece;  // As in "ports=80,443".
    } else {
      return InvalidArgument("{} is not KEY=VALUE, such as {}=...", Quote(piece),
                             ShortName(*message.GetDescriptor()->field(0)));
    }
  }
  for (const auto& [field, value] : pairs) {
    RETURN_IF_ERROR(Annotate(AssignValue(message, *field, value), ShortName(*field)));
  }
  return OkStatus();
}

Status AssignMessage(pb::Message& message, const Field& field, std::string_view text) {
  if (field.is_map()) {
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos) return InvalidArgument("{} is not KEY=VALUE", Quote(text));
    return AssignEntry(message, field, text.substr(0, equals), text.substr(equals + 1));
  }
  const pb::Reflection& reflection = *message.GetReflection();
  pb::Message& part = field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                          : *reflection.MutableMessage(&message, &field);
  if (!IsTimestamp(field)) return AssignPairs(part, text);
  pb::Timestamp time;
  if (!pb::util::TimeUtil::FromString(std::string(text), &time)) {
    return InvalidArgument("{} is not a time such as 2030-01-31T12:00:00Z", Quote(text));
  }
  CopyAcross(time, part);
  return OkStatus();
}

// A quota's keys carry their unit, which may be left out as it is in flags.
std::string EntryKey(const Field& map, std::string_view typed) {
  if (map.name() != "quota") return std::string(typed);
  const std::string key = ReplaceAll(typed, "-", "_");
  return key == "memory" || key == "ssd" || key == "hdd" ? key + "_bytes" : key;
}

StatusOr<std::string> EntryValue(const Field& map, const std::string& key, std::string_view typed) {
  if (map.name() != "quota") return std::string(typed);
  if (typed == "unlimited" || typed == "-1") return "-1";
  ASSIGN_OR_RETURN(const int64_t limit,
                   ParseWholeNumber(key.ends_with("_bytes") ? v1::BYTES : v1::UNIT_UNSPECIFIED, typed));
  return std::to_string(limit);
}

}  // namespace

std::string ShortName(const Field& field) {
  std::string name = Hyphenated(field.name());
  const bool has_unit = UnitOf(field) != v1::UNIT_UNSPECIFIED;
  if (has_unit && (name.ends_with("-bytes") || name.ends_with("-seconds"))) name.erase(name.rfind('-'));
  if (field.type() == Field::TYPE_BOOL && name.starts_with("is-")) name.erase(0, 3);
  return name;
}

StatusOr<const Field*> LookUpField(const pb::Descriptor& type, std::string_view typed) {
  const std::string name = Hyphenated(typed);
  std::vector<std::string> names;
  for (const Field* field : FieldsOf(type)) {
    if (name == Hyphenated(field->name()) || name == ShortName(*field)) return field;
    names.push_back(field->name());
  }
  return InvalidArgument("unknown field {}{}", Quote(typed), SuggestionOrChoices(typed, names));
}

std::vector<std::string> EnumChoices(const pb::EnumDescriptor& type) {
  std::vector<std::string> choices;
  for (int i = 0; i < type.value_count(); ++i) {
    const std::string& name = type.value(i)->name();
    if (!name.ends_with("_UNSPECIFIED")) choices.push_back(Hyphenated(name));
  }
  return choices;
}

StatusOr<bool> ParseSwitch(std::string_view text) {
  const std::string word = ToLower(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return InvalidArgument("{} is neither true nor false", Quote(text));
}

Status AssignValue(pb::Message& message, const Field& field, std::string_view text) {
  using R = pb::Reflection;
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      return Store(message, field, ParseInteger<int32_t>(field, text), &R::SetInt32, &R::AddInt32);
    case Field::CPPTYPE_INT64:
      return Store(message, field, ParseInteger<int64_t>(field, text), &R::SetInt64, &R::AddInt64);
    case Field::CPPTYPE_UINT32:
      return Store(message, field, ParseInteger<uint32_t>(field, text), &R::SetUInt32, &R::AddUInt32);
    case Field::CPPTYPE_UINT64:
      return Store(message, field, ParseInteger<uint64_t>(field, text), &R::SetUInt64, &R::AddUInt64);
    case Field::CPPTYPE_DOUBLE:
      return Store(message, field, ParseReal<double>(text), &R::SetDouble, &R::AddDouble);
    case Field::CPPTYPE_FLOAT:
      return Store(message, field, ParseReal<float>(text), &R::SetFloat, &R::AddFloat);
    case Field::CPPTYPE_BOOL:
      return Store(message, field, ParseSwitch(text), &R::SetBool, &R::AddBool);
    case Field::CPPTYPE_ENUM:
      return Store(message, field, ParseEnum(*field.enum_type(), text), &R::SetEnumValue, &R::AddEnumValue);
    case Field::CPPTYPE_STRING:
      return Store(message, field, ParseString(field, text), &R::SetString, &R::AddString);
    case Field::CPPTYPE_MESSAGE:
      break;
  }
  return AssignMessage(message, field, text);
}

Status AssignEntry(pb::Message& message, const Field& map, std::string_view key, std::string_view value) {
  const std::string full_key = EntryKey(map, key);
  ASSIGN_OR_RETURN(const std::string full_value, Annotate(EntryValue(map, full_key, value), Printable(key)));
  RemoveEntry(message, map, key);
  pb::Message& entry = *message.GetReflection()->AddMessage(&message, &map);
  RETURN_IF_ERROR(AssignValue(entry, *FieldNamed(entry, "key"), full_key));
  return AssignValue(entry, *FieldNamed(entry, "value"), full_value);
}

bool RemoveEntry(pb::Message& message, const Field& map, std::string_view key) {
  const pb::Reflection& reflection = *message.GetReflection();
  const std::string full_key = EntryKey(map, key);
  for (int i = 0; i < reflection.FieldSize(message, &map); ++i) {
    if (GetText(reflection.GetRepeatedMessage(message, &map, i), "key") != full_key) continue;
    RemoveElement(message, map, i);
    return true;
  }
  return false;
}

void RemoveElement(pb::Message& message, const Field& list, int index) {
  const pb::Reflection& reflection = *message.GetReflection();
  for (int i = index + 1; i < reflection.FieldSize(message, &list); ++i) {
    reflection.SwapElements(&message, &list, i - 1, i);
  }
  reflection.RemoveLast(&message, &list);
}

}  // namespace tutti::cli
