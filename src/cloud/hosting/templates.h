// The rules of server templates. A template is checked in full when it is written, so that its mistakes reach
// the operator and not the first customer.
#pragma once

#include "cloud/core/kind.h"
#include "tutti/v1/hosting.pb.h"

namespace tutti::hosting {

core::KindRules<v1::ServerTemplate> TemplateRules();

// INVALID_ARGUMENT, listing the sizes on offer, if there is none of this number.
StatusOr<v1::ServerSize> FindSize(const v1::ServerTemplate& recipe, int instance_size);

}  // namespace tutti::hosting
