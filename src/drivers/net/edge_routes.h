// The routes by which the edge sends addresses down a router's link.
#pragma once

#include <optional>
#include <set>

#include "drivers/net/links.h"

namespace tutti::net {

// The outer address of the router at the end of `link`.
StatusOr<std::optional<IpAddress>> FindOuterAddress(Links& edge, const Link& link, const Cidr& transit);
// Finds it, or claims a free one.
StatusOr<IpAddress> EnsureOuterAddress(Links& edge, const Link& link, const Cidr& transit);

// Routes exactly these floating IPs to a router, and answers ARP for those that lie in a subnet of the edge.
// An ARP entry comes after its route and goes before it, so the routes tell which entries are ours.
Status RouteFloatingIps(Links& edge, const Link& link, const IpAddress& outer,
                        const std::set<IpAddress>& wanted);

}  // namespace tutti::net
