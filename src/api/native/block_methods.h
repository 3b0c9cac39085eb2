#pragma once

#include "api/transport/method_table.h"
#include "cloud/block/meters.h"

namespace tutti::api {

void AddBlockMethods(MethodTable& table, block::Meters& meters);

}  // namespace tutti::api
