// HCloud-Classic's Harp. A subnet is a provisioning network, an AdaptiveIP a floating IP, and a port
// forwarding a port forward.
#pragma once

#include "api/transport/method_table.h"
#include "cloud/network/policy.h"

namespace tutti::api::hcc {

// `policy` must outlive the table.
void AddHarpMethods(MethodTable& table, const network::Policy& policy);

}  // namespace tutti::api::hcc
