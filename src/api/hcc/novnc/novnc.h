#pragma once

#include "api/hcc/novnc/proxies.h"
#include "api/transport/method_table.h"

namespace tutti::api::hcc {

void AddNoVncMethods(MethodTable& table, VncProxies& proxies);

}  // namespace tutti::api::hcc
