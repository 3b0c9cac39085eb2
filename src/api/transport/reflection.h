#pragma once

#include "api/transport/method_table.h"

namespace tutti::api {

// Serves gRPC reflection from the table. The stock service cannot list methods that have no generated stub.
void AddReflection(MethodTable& table);

}  // namespace tutti::api
