#include "drivers/net/links.h"

#include <linux/if.h>
#include <linux/if_link.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include <cerrno>

namespace tutti::net {
namespace {

constexpr int kCreateOnce = NLM_F_CREATE | NLM_F_EXCL;
constexpr int kCreateOrReplace = NLM_F_CREATE | NLM_F_REPLACE;

void DescribeVethEnd(NetlinkRequest& request, const VethEnd& end, int mtu) {
  request.Put(IFLA_IFNAME, end.name);
  request.PutU32(IFLA_MTU, mtu);
  if (end.mac) request.Put(IFLA_ADDRESS, end.mac->bytes);
}

NetlinkRequest RouteRequest(int type, int flags, const Route& route) {
  const IpAddress& destination = route.destination.first();
  NetlinkRequest request(
      type, flags,
      rtmsg{.rtm_family = static_cast<uint8_t>(destination.family()),
            .rtm_dst_len = static_cast<uint8_t>(route.destination.prefix()),
            .rtm_table = RT_TABLE_MAIN,
            .rtm_protocol = RTPROT_STATIC,
            .rtm_scope = static_cast<uint8_t>(route.gateway ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK),
            .rtm_type = RTN_UNICAST,
            .rtm_flags = route.gateway && destination.is_v4() ? RTNH_F_ONLINK : 0U});
  request.Put(RTA_DST, destination.bytes());
  request.PutU32(RTA_OIF, route.link);
  if (route.gateway) request.Put(RTA_GATEWAY, route.gateway->bytes());
  return request;
}

}  // namespace

Link ParseLink(Bytes reply) {
  const auto header = ReadAs<ifinfomsg>(reply);
  const Attributes attributes = AttributesAfter<ifinfomsg>(reply);
  return {.index = header.ifi_index,
          .name = attributes.Text(IFLA_IFNAME),
          .kind = attributes.Nested(IFLA_LINKINFO).Text(IFLA_INFO_KIND),
          .mtu = ReadAs<int>(attributes[IFLA_MTU]),
          .master = ReadAs<int>(attributes[IFLA_MASTER]),
          .up = (header.ifi_flags & IFF_UP) != 0,
          .mac = ReadAs<MacAddress>(attributes[IFLA_ADDRESS])};
}

std::optional<LinkAddress> ParseLinkAddress(Bytes reply) {
  const auto header = ReadAs<ifaddrmsg>(reply);
  if (header.ifa_family != AF_INET && header.ifa_family != AF_INET6) return std::nullopt;
  const Attributes attributes = AttributesAfter<ifaddrmsg>(reply);
  const Bytes own = attributes[IFA_LOCAL].empty() ? attributes[IFA_ADDRESS] : attributes[IFA_LOCAL];
  return LinkAddress{static_cast<int>(header.ifa_index), IpAddress::FromBytes(own), header.ifa_prefixlen};
}

std::optional<Route> ParseIpv4Route(Bytes reply) {
  const auto header = ReadAs<rtmsg>(reply);
  if (header.rtm_table != RT_TABLE_MAIN || (header.rtm_flags & RTM_F_CLONED) != 0 || header.rtm_dst_len > 32)
    return std::nullopt;
  const Attributes attributes = AttributesAfter<rtmsg>(reply);
  Route route{.link = ReadAs<int>(attributes[RTA_OIF])};
  if (header.rtm_dst_len > 0)
    route.destination = {IpAddress::FromBytes(attributes[RTA_DST]), header.rtm_dst_len};
  if (!attributes[RTA_GATEWAY].empty()) route.gateway = IpAddress::FromBytes(attributes[RTA_GATEWAY]);
  return route;
}

std::optional<TunnelRoute> ParseTunnelRoute(Bytes reply, int tunnel) {
  const auto header = ReadAs<ndmsg>(reply);
  if (header.ndm_ifindex != tunnel || (header.ndm_state & NUD_PERMANENT) == 0) return std::nullopt;
  const Attributes attributes = AttributesAfter<ndmsg>(reply);
  if (attributes[NDA_DST].empty()) return std::nullopt;
  return TunnelRoute{ReadAs<MacAddress>(attributes[NDA_LLADDR]), IpAddress::FromBytes(attributes[NDA_DST])};
}

StatusOr<Links> Links::Open(const Namespace& where) {
  ASSIGN_OR_RETURN(Netlink netlink, Netlink::Open(where, NETLINK_ROUTE));
  return Links(std::move(netlink));
}

StatusOr<std::optional<Link>> Links::Find(const std::string& name) {
  NetlinkRequest request(RTM_GETLINK, 0, ifinfomsg{});
  request.Put(IFLA_IFNAME, name);
  std::optional<Link> link;
  RETURN_IF_ERROR(
      netlink_.Call(request, "looking for " + name, {ENODEV}, [&](Bytes reply) { link = ParseLink(reply); }));
  return link;
}

StatusOr<Link> Links::Get(const std::string& name) {
  ASSIGN_OR_RETURN(const std::optional<Link> link, Find(name));
  if (!link) return Unavailable("the network device {} is missing", name);
  return *link;
}

StatusOr<std::vector<Link>> Links::List() {
  NetlinkRequest request(RTM_GETLINK, NLM_F_DUMP, ifinfomsg{});
  std::vector<Link> links;
  RETURN_IF_ERROR(netlink_.Call(request, "listing network devices", {},
                                [&](Bytes reply) { links.push_back(ParseLink(reply)); }));
  return links;
}

StatusOr<Link> Links::AddBridge(const std::string& name, int mtu) {
  NetlinkRequest request(RTM_NEWLINK, kCreateOnce, ifinfomsg{});
  request.Put(IFLA_IFNAME, name);
  request.PutU32(IFLA_MTU, mtu);
  request.Nest(IFLA_LINKINFO, [&] {
    request.Put(IFLA_INFO_KIND, "bridge");
    // With snooping, neighbour discovery would depend on guests' group reports.
    const std::array<uint8_t, 1> off = {0};
    request.Nest(IFLA_INFO_DATA, [&] { request.Put(IFLA_BR_MCAST_SNOOPING, off); });
  });
  RETURN_IF_ERROR(netlink_.Call(request, "making the bridge " + name, {EEXIST}));
  return Get(name);
}

StatusOr<Link> Links::AddVeth(const VethEnd& here, const Namespace& there, const VethEnd& peer, int mtu) {
  NetlinkRequest request(RTM_NEWLINK, kCreateOnce, ifinfomsg{});
  DescribeVethEnd(request, here, mtu);
  const auto describe_peer = [&] {
    const ifinfomsg header{};
    request.PutHeader(&header, sizeof(header));
    DescribeVethEnd(request, peer, mtu);
    request.PutU32(IFLA_NET_NS_FD, there.fd());
  };
  request.Nest(IFLA_LINKINFO, [&] {
    request.Put(IFLA_INFO_KIND, "veth");
    request.Nest(IFLA_INFO_DATA, [&] { request.Nest(VETH_INFO_PEER, describe_peer); });
  });
  RETURN_IF_ERROR(netlink_.Call(request, "making the link " + here.name, {EEXIST}));
  return Get(here.name);
}

Status Links::AddTunnel(const Tunnel& tunnel, const Namespace& there) {
  NetlinkRequest request(RTM_NEWLINK, kCreateOnce, ifinfomsg{});
  request.Put(IFLA_IFNAME, tunnel.name);
  request.PutU32(IFLA_MTU, tunnel.mtu);
  request.PutU32(IFLA_NET_NS_FD, there.fd());
  const auto describe = [&] {
    const std::array port = {static_cast<uint8_t>(tunnel.udp_port >> 8U),
                             static_cast<uint8_t>(tunnel.udp_port)};
    request.PutU32(IFLA_VXLAN_ID, tunnel.segment);
    request.Put(tunnel.local.is_v4() ? IFLA_VXLAN_LOCAL : IFLA_VXLAN_LOCAL6, tunnel.local.bytes());
    request.Put(IFLA_VXLAN_PORT, port);
  };
  request.Nest(IFLA_LINKINFO, [&] {
    request.Put(IFLA_INFO_KIND, "vxlan");
    request.Nest(IFLA_INFO_DATA, describe);
  });
  return netlink_.Call(request, fmt::format("making the VXLAN device of segment {}", tunnel.segment))
      .status();
}

Status Links::BringUp(const Link& link, const Link* bridge) {
  if (link.up && (bridge == nullptr || link.master == bridge->index)) return OkStatus();
  NetlinkRequest request(RTM_NEWLINK, 0,
                         ifinfomsg{.ifi_index = link.index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP});
  if (bridge != nullptr) {
    request.PutU32(IFLA_MTU, bridge->mtu);
    request.PutU32(IFLA_MASTER, bridge->index);
  }
  return netlink_.Call(request, "bringing up " + link.name).status();
}

Status Links::Delete(const Link& link) {
  NetlinkRequest request(RTM_DELLINK, 0, ifinfomsg{.ifi_index = link.index});
  return netlink_.Call(request, "deleting " + link.name, {ENODEV}).status();
}

StatusOr<std::vector<LinkAddress>> Links::Addresses() {
  NetlinkRequest request(RTM_GETADDR, NLM_F_DUMP, ifaddrmsg{});
  std::vector<LinkAddress> addresses;
  RETURN_IF_ERROR(netlink_.Call(request, "listing addresses", {}, [&](Bytes reply) {
    if (const auto address = ParseLinkAddress(reply)) addresses.push_back(*address);
  }));
  return addresses;
}

Status Links::AddAddress(const LinkAddress& address) {
  NetlinkRequest request(
      RTM_NEWADDR, kCreateOnce,
      ifaddrmsg{.ifa_family = static_cast<uint8_t>(address.address.family()),
                .ifa_prefixlen = static_cast<uint8_t>(address.prefix),
                .ifa_flags = static_cast<uint8_t>(address.address.is_v6() ? IFA_F_NODAD : 0),
                .ifa_index = static_cast<uint32_t>(address.link)});
  request.Put(IFA_LOCAL, address.address.bytes());
  return netlink_.Call(request, "adding the address " + address.address.ToString(), {EEXIST}).status();
}

StatusOr<std::vector<Route>> Links::Ipv4Routes() {
  NetlinkRequest request(RTM_GETROUTE, NLM_F_DUMP, rtmsg{.rtm_family = AF_INET});
  std::vector<Route> routes;
  RETURN_IF_ERROR(netlink_.Call(request, "listing routes", {}, [&](Bytes reply) {
    if (const auto route = ParseIpv4Route(reply)) routes.push_back(*route);
  }));
  return routes;
}

Status Links::SetRoute(const Route& route) {
  NetlinkRequest request = RouteRequest(RTM_NEWROUTE, kCreateOrReplace, route);
  return netlink_.Call(request, "adding a route to " + route.destination.ToString()).status();
}

StatusOr<bool> Links::ClaimRoute(const Route& route) {
  NetlinkRequest request = RouteRequest(RTM_NEWROUTE, kCreateOnce, route);
  return netlink_.Call(request, "adding a route to " + route.destination.ToString(), {EEXIST});
}

Status Links::DeleteRoute(const Route& route) {
  NetlinkRequest request = RouteRequest(RTM_DELROUTE, 0, route);
  return netlink_.Call(request, "deleting the route to " + route.destination.ToString(), {ESRCH}).status();
}

StatusOr<std::vector<TunnelRoute>> Links::TunnelRoutes(const Link& tunnel) {
  NetlinkRequest request(RTM_GETNEIGH, NLM_F_DUMP, ndmsg{.ndm_family = AF_BRIDGE});
  std::vector<TunnelRoute> routes;
  RETURN_IF_ERROR(netlink_.Call(request, "listing the hosts of " + tunnel.name, {}, [&](Bytes reply) {
    if (const auto route = ParseTunnelRoute(reply, tunnel.index)) routes.push_back(*route);
  }));
  return routes;
}

Status Links::SetTunnelRoute(const Link& tunnel, const TunnelRoute& route, bool on) {
  const int adding = route.mac.IsUnicast() ? kCreateOrReplace : NLM_F_CREATE | NLM_F_APPEND;
  NetlinkRequest request(on ? RTM_NEWNEIGH : RTM_DELNEIGH, on ? adding : 0,
                         ndmsg{.ndm_family = AF_BRIDGE,
                               .ndm_ifindex = tunnel.index,
                               .ndm_state = NUD_PERMANENT,
                               .ndm_flags = NTF_SELF});
  request.Put(NDA_LLADDR, route.mac.bytes);
  request.Put(NDA_DST, route.host.bytes());
  return netlink_.Call(request, "changing the tunnel to " + route.host.ToString(), {ENOENT}).status();
}

Status Links::SetArpProxy(int link, const IpAddress& address, bool on) {
  NetlinkRequest request(
      on ? RTM_NEWNEIGH : RTM_DELNEIGH, on ? kCreateOrReplace : 0,
      ndmsg{.ndm_family = AF_INET, .ndm_ifindex = link, .ndm_state = NUD_PERMANENT, .ndm_flags = NTF_PROXY});
  request.Put(NDA_DST, address.bytes());
  return netlink_.Call(request, "changing who answers ARP for " + address.ToString(), {ENOENT}).status();
}

}  // namespace tutti::net
