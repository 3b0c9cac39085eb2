#include "cli/schema/messages.h"

#include <algorithm>

namespace tutti::cli {

std::vector<const Field*> FieldsOf(const pb::Descriptor& type) {
  std::vector<const Field*> fields(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) fields[i] = type.field(i);
  return fields;
}

const Field* ResourceField(const pb::Descriptor& type) {
  for (const Field* field : FieldsOf(type)) {
    if (field->message_type() != nullptr && NounOfKind(*field->message_type()) != nullptr) return field;
  }
  return nullptr;
}

bool IsTimestamp(const Field& field) {
  return field.message_type() != nullptr && field.message_type()->full_name() == "google.protobuf.Timestamp";
}

std::string GetText(const pb::Message& message, const std::string& name) {
  const Field* field = FieldNamed(message, name);
  if (field == nullptr || field->cpp_type() != Field::CPPTYPE_STRING) return "";
  return message.GetReflection()->GetString(message, field);
}

void SetText(pb::Message& message, const std::string& name, const std::string& value) {
  const Field* field = FieldNamed(message, name);
  if (field == nullptr || field->cpp_type() != Field::CPPTYPE_STRING) return;
  message.GetReflection()->SetString(&message, field, value);
}

bool GetFlag(const pb::Message& message, const std::string& name) {
  const Field* field = FieldNamed(message, name);
  return field != nullptr && message.GetReflection()->GetBool(message, field);
}

const pb::Message& Part(const pb::Message& message, const std::string& name) {
  return message.GetReflection()->GetMessage(message, FieldNamed(message, name));
}

pb::Message& MutablePart(pb::Message& message, const std::string& name) {
  return *message.GetReflection()->MutableMessage(&message, FieldNamed(message, name));
}

void CopyAcross(const pb::Message& from, pb::Message& to) { to.ParseFromString(from.SerializeAsString()); }

MessagePtr Clone(const pb::Message& message) {
  MessagePtr copy(message.New());
  copy->CopyFrom(message);
  return copy;
}

std::vector<const pb::Message*> SortedEntries(const pb::Message& message, const Field& map) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::Message*> entries(reflection.FieldSize(message, &map));
  for (size_t i = 0; i < entries.size(); ++i) {
    entries[i] = &reflection.GetRepeatedMessage(message, &map, static_cast<int>(i));
  }
  std::stable_sort(entries.begin(), entries.end(), [](const pb::Message* a, const pb::Message* b) {
    return GetText(*a, "key") < GetText(*b, "key");
  });
  return entries;
}

Standing::Standing(const pb::Message& resource) : metadata(As<v1::Metadata>(Part(resource, "metadata"))) {
  const pb::Message& status = Part(resource, "status");
  phase = static_cast<v1::Phase>(status.GetReflection()->GetEnumValue(status, FieldNamed(status, "phase")));
  reason = GetText(status, "reason");
  observed_generation = status.GetReflection()->GetInt64(status, FieldNamed(status, "observed_generation"));
  CopyAcross(Part(status, "operation"), operation);
}

bool Standing::SettledAt(int64_t generation) const {
  return (phase == v1::READY || phase == v1::FAILED) && observed_generation >= generation;
}

}  // namespace tutti::cli
