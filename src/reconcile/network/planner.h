// Turns the records of a network, and of everything on it, into the driver's plan.
#pragma once

#include "cloud/core/reader.h"
#include "cloud/network/policy.h"
#include "drivers/net/plan.h"
#include "tutti/v1/network.pb.h"

namespace tutti::reconcile {

// Leaves out whatever is being deleted. The records are not read at one instant, but any change among them
// leads to another plan.
StatusOr<net::NetworkPlan> PlanNetwork(core::Reader& reader, const v1::Network& network,
                                       const network::Policy& policy);

}  // namespace tutti::reconcile
