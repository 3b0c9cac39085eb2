#pragma once

#include "api/transport/method_table.h"

namespace tutti::api {

void AddNodeMethods(MethodTable& table);

}  // namespace tutti::api
