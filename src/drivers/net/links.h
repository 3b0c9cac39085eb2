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

class Links {
 public:
  static StatusOr<Links> Open(const Namespace& where);

  StatusOr<std::optional<Link>> Find(const std::string& name);
  StatusOr<Link> Get(const std::string& name);
  StatusOr<std::vector<Link>> List();

  StatusOr<Link> AddBridge(const std::string& name, int mtu);
  // Makes a pair of which one end is here and the other `there`, which cannot be the host. Returns this end.
  StatusOr<Link> AddVeth(const VethEnd& here, const Namespace& there, const VethEnd& peer, int mtu);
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

  // Whether the link answers ARP for an address that is routed elsewhere.
  Status SetArpProxy(int link, const IpAddress& address, bool on);

 private:
  explicit Links(Netlink netlink) : netlink_(std::move(netlink)) {}

  Netlink netlink_;
};

}  // namespace tutti::net
