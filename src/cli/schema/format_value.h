// Turns the value of a field into text.
#pragma once

#include <string>
#include <string_view>

#include "cli/schema/schema.h"

namespace tutti::cli {

enum class Wording {
  kExact,      // As in JSON: "1073741824", "READY", "true".
  kForPeople,  // "1 GiB", "ready", "yes".
};

// One value: element `index` of a repeated field, or else the field itself. A message gives
// "key=value,key=value".
std::string FormatValue(const pb::Message& message, const Field& field, int index, Wording wording);

// The values at a dotted path, such as "spec.members.account", for people and joined by commas.
std::string FormatPath(const pb::Message& message, std::string_view path);

// How many values the field has: 0 or 1 unless it is repeated.
int ValueCount(const pb::Message& message, const Field& field);

// Element `index` of a repeated field of messages, or else the field itself.
const pb::Message& MessageAt(const pb::Message& message, const Field& field, int index);

}  // namespace tutti::cli
