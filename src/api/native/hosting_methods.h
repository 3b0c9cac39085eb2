// ServerTemplateService and HostedServerService.
#pragma once

#include "api/transport/method_table.h"

namespace tutti::api {

void AddHostingMethods(MethodTable& table);

}  // namespace tutti::api
