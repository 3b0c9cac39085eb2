#include "drivers/net/wire.h"

#include "drivers/net/host.h"
#include "drivers/net/layout.h"

namespace tutti::net {

Status ConnectWire(const Settings& settings, const NetworkPlan& plan, const Namespace& switch_namespace) {
  if (settings.provisioning_bridge.empty())
    return FailedPrecondition("the daemon was started without --provisioning-interface");
  ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
  ASSIGN_OR_RETURN(const Link segment, FindHostBridge(host, settings.provisioning_bridge));
  if (plan.mtu > segment.mtu) {
    return FailedPrecondition("its MTU is {}, and {} carries only {}", plan.mtu, segment.name, segment.mtu);
  }
  RETURN_IF_ERROR(
      JoinHostBridge(host, segment, WireLinkName(settings, plan.id), switch_namespace, {kWireLink}));
  ASSIGN_OR_RETURN(Links links, Links::Open(switch_namespace));
  ASSIGN_OR_RETURN(const Link bridge, links.Get(kSwitchLink));
  ASSIGN_OR_RETURN(const Link wire, links.Get(kWireLink));
  return links.BringUp(wire, &bridge);
}

Status DisconnectWire(const Settings& settings, NetworkId network) {
  ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
  ASSIGN_OR_RETURN(const std::optional<Link> link, host.Find(WireLinkName(settings, network)));
  return link ? host.Delete(*link) : OkStatus();
}

StatusOr<std::vector<Cidr>> RangesOfHost(const Settings& settings) {
  ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
  std::optional<Link> segment;
  if (!settings.provisioning_bridge.empty()) {
    ASSIGN_OR_RETURN(segment, host.Find(settings.provisioning_bridge));
  }
  ASSIGN_OR_RETURN(const std::vector<LinkAddress> addresses, host.Addresses());
  std::vector<Cidr> ranges;
  for (const LinkAddress& own : addresses) {
    if (!own.address.is_v4()) continue;
    ranges.emplace_back(own.address, segment && own.link == segment->index ? own.prefix : 32);
  }
  for (const InterfaceAddress& own : settings.uplink.addresses) ranges.push_back(Single(own.address));
  return ranges;
}

}  // namespace tutti::net
