// Managed resources: the parts of a composite, such as the machine of a hosted server. Tenants may read, copy
// and use them, but change them only through their owner, whose rules act with an administrator's rights.
#pragma once

#include <string_view>

#include "cloud/core/caller.h"
#include "cloud/core/resource.h"

namespace tutti::core {

// Its value is "true".
inline constexpr std::string_view kManagedAnnotation = "tutti/managed";

bool IsManaged(const v1::Metadata& metadata);
// For a part that is about to be created, with an owner.
void MarkManaged(v1::Metadata& metadata);

// Refuses a managed resource to all but administrators.
Status CheckNotManaged(const Caller& caller, const Resource& resource);

// The same for the annotation itself, in what a caller asks for.
Status CheckManagedAnnotation(const Caller& caller, const Resource& requested);

}  // namespace tutti::core
