#include "drivers/net/edge_routes.h"

#include <algorithm>

#include "drivers/net/layout.h"

namespace tutti::net {
namespace {

Status SetArpProxies(Links& edge, const std::vector<LinkAddress>& own, const IpAddress& address, bool on) {
  for (const LinkAddress& candidate : own) {
    if (!Cidr(candidate.address, candidate.prefix).Contains(address)) continue;
    RETURN_IF_ERROR(edge.SetArpProxy(candidate.link, address, on));
  }
  return OkStatus();
}

std::optional<IpAddress> OuterAddressIn(const std::vector<Route>& routes, const Link& link,
                                        const Cidr& transit) {
  const auto found = std::ranges::find_if(routes, [&](const Route& route) {
    return route.link == link.index && transit.Contains(route.destination);
  });
  return found == routes.end() ? std::nullopt : std::optional(found->destination.first());
}

}  // namespace

StatusOr<std::optional<IpAddress>> FindOuterAddress(Links& edge, const Link& link, const Cidr& transit) {
  ASSIGN_OR_RETURN(const std::vector<Route> routes, edge.Ipv4Routes());
  return OuterAddressIn(routes, link, transit);
}

StatusOr<IpAddress> EnsureOuterAddress(Links& edge, const Link& link, const Cidr& transit) {
  ASSIGN_OR_RETURN(const std::vector<Route> routes, edge.Ipv4Routes());
  if (const auto outer = OuterAddressIn(routes, link, transit)) return *outer;
  std::set<Cidr> taken;
  for (const Route& route : routes) taken.insert(route.destination);
  for (IpAddress outer = TransitGateway(transit).Plus(1); outer < transit.last(); outer = outer.Plus(1)) {
    if (taken.contains(Single(outer))) continue;
    ASSIGN_OR_RETURN(const bool claimed, edge.ClaimRoute({Single(outer), link.index}));
    if (claimed) return outer;
  }
  return FailedPrecondition("every address of --transit-range {} leads to a network; make it larger",
                            transit.ToString());
}

Status RouteFloatingIps(Links& edge, const Link& link, const IpAddress& outer,
                        const std::set<IpAddress>& wanted) {
  ASSIGN_OR_RETURN(const std::vector<Route> routes, edge.Ipv4Routes());
  ASSIGN_OR_RETURN(const std::vector<LinkAddress> own, edge.Addresses());
  for (const Route& route : routes) {
    if (route.link != link.index || !route.gateway || wanted.contains(route.destination.first())) continue;
    RETURN_IF_ERROR(SetArpProxies(edge, own, route.destination.first(), false));
    RETURN_IF_ERROR(edge.DeleteRoute(route));
  }
  for (const IpAddress& address : wanted) {
    RETURN_IF_ERROR(edge.SetRoute({Single(address), link.index, outer}));
    RETURN_IF_ERROR(SetArpProxies(edge, own, address, true));
  }
  return OkStatus();
}

}  // namespace tutti::net
