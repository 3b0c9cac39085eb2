// How protobuf fields appear in JSON and in URLs.
#pragma once

#include <google/protobuf/descriptor.h>

#include <string>
#include <string_view>

namespace tutti::rest {

using Descriptor = google::protobuf::Descriptor;
using FieldDescriptor = google::protobuf::FieldDescriptor;

// Finds a field by its .proto name or its lowerCamelCase name; null if there is none.
const FieldDescriptor* FindField(const Descriptor& type, std::string_view name);

// Follows a dotted path through singular messages; null if it leads nowhere.
const FieldDescriptor* FindFieldPath(const Descriptor& type, std::string_view path);

// The field's message type if JSON shows it field by field. Null for scalars, maps and protobuf's own
// types such as Timestamp, which have forms of their own.
const Descriptor* ObjectTypeOf(const FieldDescriptor& field);

// "parent.name", or "name" at the top.
std::string ChildPath(const std::string& parent, const std::string& name);

}  // namespace tutti::rest
