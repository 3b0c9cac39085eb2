// Reads and writes messages whose type is known only at run time, by the names of their fields.
#pragma once

#include <string>
#include <vector>

#include "cli/schema/schema.h"
#include "tutti/v1/common.pb.h"

namespace tutti::cli {

// Null if there is no such field.
inline const Field* FieldNamed(const pb::Message& message, const std::string& name) {
  return message.GetDescriptor()->FindFieldByName(name);
}

std::vector<const Field*> FieldsOf(const pb::Descriptor& type);

// The field of a request, reply or event that holds a resource or a list of them. Null if none does.
const Field* ResourceField(const pb::Descriptor& type);

// Whether the field holds a google.protobuf.Timestamp.
bool IsTimestamp(const Field& field);

inline bool IsSecret(const Field& field) { return field.options().GetExtension(v1::secret); }
inline v1::Unit UnitOf(const Field& field) { return field.options().GetExtension(v1::unit); }

// A field that the message lacks reads as empty, and setting it does nothing.
std::string GetText(const pb::Message& message, const std::string& name);
void SetText(pb::Message& message, const std::string& name, const std::string& value);
bool GetFlag(const pb::Message& message, const std::string& name);

// The message in a field, which must exist.
const pb::Message& Part(const pb::Message& message, const std::string& name);
pb::Message& MutablePart(pb::Message& message, const std::string& name);

// Copies between the generated and the run-time form of one type.
void CopyAcross(const pb::Message& from, pb::Message& to);
MessagePtr Clone(const pb::Message& message);

template <class Generated>
Generated As(const pb::Message& message) {
  Generated typed;
  CopyAcross(message, typed);
  return typed;
}

// The entries of a map, in order of their keys.
std::vector<const pb::Message*> SortedEntries(const pb::Message& message, const Field& map);

// What every kind has in common.
struct Standing {
  explicit Standing(const pb::Message& resource);

  // The work that brought the resource to `generation` has ended, well or badly.
  bool SettledAt(int64_t generation) const;

  v1::Metadata metadata;
  v1::Phase phase;
  std::string reason;
  int64_t observed_generation;
  v1::Operation operation;
};

}  // namespace tutti::cli
