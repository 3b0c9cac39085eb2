// What the field options mean, for any message.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cloud/core/caller.h"
#include "cloud/core/resource.h"
#include "cloud/core/sealer.h"

namespace tutti::core {

using Field = google::protobuf::FieldDescriptor;

// Visits every field that is set, at any depth, with the message that holds it and its dotted path (which
// has no list positions). It does not enter maps. The mutable form's visitor may clear the field.
void ForEachField(const Message& message,
                  const std::function<void(const Message&, const Field&, const std::string&)>& visit);
void EditEachField(Message& message,
                   const std::function<void(Message&, const Field&, const std::string&)>& visit);

// Refuses fields and enum values that this release does not know, which would otherwise be ignored.
Status CheckKnownFields(const Message& message);

// Enforces `admin_only`, and `immutable` unless it is a creation, for which `before` is an empty resource.
Status CheckFieldOptions(const Caller& caller, const Resource& before, const Resource& after, bool creating);

// The paths of the fields of the metadata and the spec that differ.
std::vector<std::string> ChangedFields(const Resource& before, const Resource& after);

void ClearSecrets(Message& message);
// Move secret fields, which are single strings outside lists, between a resource and its record.
void SealSecrets(const Sealer& sealer, Resource& resource);
Status UnsealSecrets(const Sealer& sealer, Resource& resource);

}  // namespace tutti::core
