// Turns what a person typed, in a flag or a file, into the value of a field.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "cli/schema/schema.h"

namespace tutti::cli {

// A field's name without what its value or a switch already says: "size" for size_bytes, "operator" for
// is_operator.
std::string ShortName(const Field& field);

// Finds a field by its name or short name, with hyphens, underscores or camel case.
StatusOr<const Field*> LookUpField(const pb::Descriptor& type, std::string_view typed);

// An enum's values in lower case, without the one that means "unspecified".
std::vector<std::string> EnumChoices(const pb::EnumDescriptor& type);

StatusOr<bool> ParseSwitch(std::string_view text);

// Sets a field, or appends to a repeated one. Numbers with a unit take "10G" or "90s", times RFC 3339, a map
// "key=value", and a message "key=value,key=value".
Status AssignValue(pb::Message& message, const Field& field, std::string_view text);

// Sets one entry of a map, in place of any with that key.
Status AssignEntry(pb::Message& message, const Field& map, std::string_view key, std::string_view value);

// False if the map has no such key.
bool RemoveEntry(pb::Message& message, const Field& map, std::string_view key);

// Takes an element out of a repeated field, keeping the order of the others.
void RemoveElement(pb::Message& message, const Field& list, int index);

}  // namespace tutti::cli
