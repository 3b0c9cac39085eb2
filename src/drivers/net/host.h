// Facts about the host's own namespace, and the few settings of it that we change.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/net/links.h"
#include "drivers/net/plan.h"
#include "drivers/net/settings.h"

namespace tutti::net {

// The servers in a resolv.conf that a router could reach, which leaves out those on loopback.
std::vector<IpAddress> ParseResolvers(std::string_view resolv_conf);
// The operator's, or else the host's, looking behind a local stub where we know how.
std::vector<IpAddress> FindResolvers(const Settings& settings);

// The host's IPv4 address towards the uplink: on its bridge, or on the link of the default route. With no
// uplink, or no such address, that of loopback.
StatusOr<IpAddress> HostAddressOnUplink(const Uplink& uplink);
// An IPv4 address of the uplink, with the gateway that its subnet has, if any.
struct UplinkAddress {
  InterfaceAddress own;
  std::optional<IpAddress> gateway;
};
// Under `nat` those are all the host's, but for loopback and our own. Those with a gateway come first.
StatusOr<std::vector<UplinkAddress>> UplinkAddresses(const Settings& settings);
// The addresses that the host and the uplink cannot do without: their own, their gateways' and resolvers'.
StatusOr<std::set<IpAddress>> VitalAddresses(const Settings& settings);

// FAILED_PRECONDITION unless the device exists and is a bridge. We never put a device on a bridge ourselves,
// other than our own: that would take the host's addresses off the wire.
StatusOr<Link> FindHostBridge(Links& host, const std::string& name);
// Links a namespace to that bridge, without changing the bridge's MAC or MTU.
Status JoinHostBridge(Links& host, const Link& bridge, const std::string& name, const Namespace& there,
                      const VethEnd& peer);

// For the files of dnsmasq, which is not root. Neither heeds the daemon's umask.
Status SetMode(const Path& path, mode_t mode);
Status MakePassableDirectory(const Path& path);

// Binds a port on every IPv4 address, so that no service can have it meanwhile. Invalid if one has it
// already.
StatusOr<Fd> HoldHostPort(Protocol protocol, uint16_t port);

// Turns forwarding on in the calling thread's namespace.
Status EnableForwarding(bool ipv6);

// Makes the switch's bridged packets pass its IP hooks, loading br_netfilter if need be.
Status FilterBridgedTraffic(const Namespace& switch_namespace);
bool HostFiltersBridgedTraffic();

}  // namespace tutti::net
