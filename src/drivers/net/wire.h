// The link from a provisioning network's switch to the operator's provisioning interface. That is a bridge of
// the host, which all such networks share and which keeps its addresses, devices, MAC and MTU.
#pragma once

#include "drivers/net/netns.h"
#include "drivers/net/plan.h"
#include "drivers/net/settings.h"

namespace tutti::net {

// The switch has its bridge and its port guard already.
Status ConnectWire(const Settings& settings, const NetworkPlan& plan, const Namespace& switch_namespace);
Status DisconnectWire(const Settings& settings, NetworkId network);

// What provisioning networks must stay clear of: each IPv4 address of the host, and the whole subnet of those
// on the provisioning interface, where the BMCs may be.
StatusOr<std::vector<Cidr>> RangesOfHost(const Settings& settings);

}  // namespace tutti::net
