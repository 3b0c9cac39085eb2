// The n0stack API, n0stack.infra.v1alpha, as a translation to and from Tutti's kinds. See docs/n0stack.md.
#pragma once

#include "api/transport/method_table.h"

namespace tutti::api::n0 {

void AddBlockStorageMethods(MethodTable& table);
void AddNetworkMethods(MethodTable& table);
void AddVirtualMachineMethods(MethodTable& table);

}  // namespace tutti::api::n0
