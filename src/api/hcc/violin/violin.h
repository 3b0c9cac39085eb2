// Violin: HCloud-Classic's view of bare-metal servers.
#pragma once

#include "api/transport/method_table.h"

namespace tutti::api::hcc {

void AddViolinMethods(MethodTable& table);

}  // namespace tutti::api::hcc
