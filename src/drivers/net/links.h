// The devices, addresses and routes of one namespace. Adding what is there, or deleting what is not, is no
// error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "drivers/net/netlink.h"

namespace tutti::net {

struct Link {
  int index = 0;
  std::string name;
  std::string kind;  // "bridge", "veth" and so on; blank for hardware.
  int mtu = 0;
  int master = 0;  // The index of the bridge that it is on.
  bool up = false;
  MacAddress mac;
};

struct LinkAddress {
  int link = 0;
  IpAddress address;
  int prefix = 0;
};

// A route of the main table.
struct Route {
  Cidr destination;
  int link = 0;
  std::optional<IpAddress> gateway;  // Taken to be on the link.
};

struct VethEnd {
  std::string name;
  std::optional<MacAddress> mac;
};

// A VXLAN device.
struct Tunnel {
  std::string name;
  uint32_t segment = 0;  // The VNI.
  IpAddress local;
  uint16_t udp_port = 0;
  int mtu = 0;
};

// Where a tunnel sends frames for one MAC. Those for unknown MACs go to every host of the zero MAC.
struct TunnelRoute {
  MacAddress mac;
  IpAddress host;

  bool operator==(const TunnelRoute&) const = default;
};

// These read one entry of the kernel's dumps, and give nothing for one that Links does not list.
Link ParseLink(Bytes reply);
std::optional<LinkAddress> ParseLinkAddress(Bytes reply);
std::optional<Route> ParseIpv4Route(Bytes reply);
std::optional<TunnelRoute> ParseTunnelRoute(Bytes reply, int tunnel);

class Links {
 public:
  static StatusOr<Links> Open(const Namespace& where);

  StatusOr<std::optional<Link>> Find(const std::string& name);
  StatusOr<Link> Get(const std::string& name);
  StatusOr<std::vector<Link>> List();

  StatusOr<Link> AddBridge(const std::string& name, int mtu);
  // Makes a pair of which one end is here and the other `there`, which cannot be the host. Returns this end.
  StatusOr<Link> AddVeth(const VethEnd& here, const Namespace& there, const VethEnd& peer, int mtu);
  // Makes a device `there` whose packets are sent and received here. It must not exist yet.
  Status AddTunnel(const Tunnel& tunnel, const Namespace& there);
  // Brings a link up; if a `bridge` is given, on it and with its MTU.
  Status BringUp(const Link& link, const Link* bridge = nullptr);
  Status Delete(const Link& link);

  StatusOr<std::vector<LinkAddress>> Addresses();
  Status AddAddress(const LinkAddress& address);

  StatusOr<std::vector<Route>> Ipv4Routes();
  // Replaces any route to the same destination.
  Status SetRoute(const Route& route);
  // False if there is a route to that destination already.
  StatusOr<bool> ClaimRoute(const Route& route);
  Status DeleteRoute(const Route& route);

  // The fixed ones, not those that the tunnel has learned. A fixed MAC is accepted only from its host.
  StatusOr<std::vector<TunnelRoute>> TunnelRoutes(const Link& tunnel);
  Status SetTunnelRoute(const Link& tunnel, const TunnelRoute& route, bool on);

  // Whether the link answers ARP for an address that is routed elsewhere.
  Status SetArpProxy(int link, const IpAddress& address, bool on);

 private:
  explicit Links(Netlink netlink) : netlink_(std::move(netlink)) {}

  Netlink netlink_;
};

}  // namespace tutti::net
