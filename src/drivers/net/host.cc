#include "drivers/net/host.h"

#include <netinet/in.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "base/crypto.h"
#include "base/process.h"
#include "base/strings.h"

namespace tutti::net {
namespace {

constexpr const char* kBridgeSysctls = "/proc/sys/net/bridge";

bool SysctlIs(const Path& path, std::string_view value) { return Trim(ReadFile(path).value_or("")) == value; }

Namespace::Sysctls BridgeFiltering(const char* value) {
  return {{"bridge/bridge-nf-call-iptables", value}, {"bridge/bridge-nf-call-ip6tables", value}};
}

Status LoadBridgeNetfilter() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (PathExists(kBridgeSysctls)) return OkStatus();
  ASSIGN_OR_RETURN(const Path modprobe, FindProgram("modprobe", "kmod"));
  if (const auto loaded = RunChecked({.argv = {modprobe, "br_netfilter"}}); !loaded.ok()) {
    return FailedPrecondition("security groups need the kernel module br_netfilter: {}",
                              MessageOf(loaded.status()));
  }
  // Loading it turns it on for the host's own bridges too, whose traffic the host's firewall would then drop.
  Namespace::Sysctls off = BridgeFiltering("0");
  off.emplace_back("bridge/bridge-nf-call-arptables", "0");
  return Namespace::Host().Set(off);
}

}  // namespace

std::vector<IpAddress> ParseResolvers(std::string_view resolv_conf) {
  std::vector<IpAddress> resolvers;
  for (const std::string& line : Split(resolv_conf, '\n')) {
    const std::vector<std::string> words = Words(line);
    if (words.size() < 2 || words[0] != "nameserver") continue;
    // This also leaves out link-local servers, which name an interface of the host.
    const StatusOr<IpAddress> address = IpAddress::Parse(words[1]);
    if (address.ok() && !address->IsLoopback() && !address->IsUnspecified()) resolvers.push_back(*address);
  }
  return resolvers;
}

std::vector<IpAddress> FindResolvers(const Settings& settings) {
  std::vector<IpAddress> resolvers = settings.dns_servers;
  for (const char* file :
       {"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf"}) {
    if (resolvers.empty()) resolvers = ParseResolvers(ReadFile(file).value_or(""));
  }
  return resolvers;
}

StatusOr<IpAddress> HostAddressOnUplink(const Uplink& uplink) {
  ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
  int link = 0;
  if (uplink.mode == Uplink::Mode::kBridge) {
    ASSIGN_OR_RETURN(const std::optional<Link> bridge, host.Find(uplink.bridge));
    if (bridge) link = bridge->index;
  } else if (uplink.mode == Uplink::Mode::kNat) {
    ASSIGN_OR_RETURN(const std::vector<Route> routes, host.Ipv4Routes());
    const auto way_out = std::ranges::find(routes, Cidr(), &Route::destination);
    if (way_out != routes.end()) link = way_out->link;
  }
  ASSIGN_OR_RETURN(const std::vector<LinkAddress> addresses, host.Addresses());
  for (const LinkAddress& own : addresses) {
    if (own.link == link && own.address.is_v4()) return own.address;
  }
  return IpAddress::Parse("127.0.0.1");
}

StatusOr<std::vector<UplinkAddress>> UplinkAddresses(const Settings& settings) {
  std::vector<InterfaceAddress> candidates = settings.uplink.addresses;
  std::vector<IpAddress> gateways = settings.uplink.gateways;
  if (settings.uplink.mode == Uplink::Mode::kNat) {
    ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
    ASSIGN_OR_RETURN(const std::vector<LinkAddress> addresses, host.Addresses());
    for (const LinkAddress& own : addresses) candidates.push_back({own.address, own.prefix});
    ASSIGN_OR_RETURN(const std::vector<Route> routes, host.Ipv4Routes());
    for (const Route& route : routes) {
      if (route.gateway && route.destination == Cidr()) gateways.push_back(*route.gateway);
    }
  }
  std::vector<UplinkAddress> found;
  for (const InterfaceAddress& own : candidates) {
    if (!own.address.is_v4() || own.address.IsLoopback() || settings.transit.Contains(own.address)) continue;
    const auto gateway =
        std::ranges::find_if(gateways, [&](const IpAddress& a) { return own.subnet().Contains(a); });
    if (gateway == gateways.end()) {
      found.push_back({own, std::nullopt});
    } else {
      found.insert(found.begin(), UplinkAddress{own, *gateway});
    }
  }
  return found;
}

StatusOr<std::set<IpAddress>> VitalAddresses(const Settings& settings) {
  const std::vector<IpAddress> resolvers = FindResolvers(settings);
  std::set<IpAddress> vital(resolvers.begin(), resolvers.end());
  vital.insert(settings.uplink.gateways.begin(), settings.uplink.gateways.end());
  for (const InterfaceAddress& own : settings.uplink.addresses) vital.insert(own.address);
  ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
  ASSIGN_OR_RETURN(const std::vector<LinkAddress> addresses, host.Addresses());
  for (const LinkAddress& own : addresses) vital.insert(own.address);
  ASSIGN_OR_RETURN(const std::vector<Route> routes, host.Ipv4Routes());
  for (const Route& route : routes) {
    if (route.gateway) vital.insert(*route.gateway);
  }
  return vital;
}

StatusOr<Link> FindHostBridge(Links& host, const std::string& name) {
  ASSIGN_OR_RETURN(const std::optional<Link> link, host.Find(name));
  if (!link)
    return FailedPrecondition("the host has no bridge called {}; `ip link show type bridge` lists them",
                              name);
  if (link->kind != "bridge") {
    return FailedPrecondition(
        "{0} is not a bridge; put {0} on one in the host's network configuration, and name that", name);
  }
  return *link;
}

Status JoinHostBridge(Links& host, const Link& bridge, const std::string& name, const Namespace& there,
                      const VethEnd& peer) {
  // Unless told otherwise a bridge takes the lowest MAC and MTU of its ports.
  MacAddress high{{0xfe, 0xff, 0xff}};
  std::ranges::copy(RandomBytes(3), high.bytes.begin() + 3);
  ASSIGN_OR_RETURN(const Link link, host.AddVeth({name, high}, there, peer, bridge.mtu));
  if (!link.up) RETURN_IF_ERROR(Namespace::Host().Set({{"ipv6/conf/" + name + "/disable_ipv6", "1"}}));
  return host.BringUp(link, &bridge);
}

Status SetMode(const Path& path, mode_t mode) {
  return chmod(path.c_str(), mode) == 0 ? OkStatus()
                                        : ErrnoError(errno, "changing the mode of " + path.string());
}

Status MakePassableDirectory(const Path& path) {
  RETURN_IF_ERROR(MakeDirectories(path));
  return SetMode(path, 0711);
}

StatusOr<Fd> HoldHostPort(Protocol protocol, uint16_t port) {
  Fd holder(socket(AF_INET, (protocol == Protocol::kTcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC, 0));
  if (!holder.valid()) return ErrnoError(errno, "opening a socket");
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  if (bind(holder.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) return holder;
  if (errno == EADDRINUSE) return Fd();
  return ErrnoError(errno, fmt::format("binding port {}", port));
}

Status EnableForwarding(bool ipv6) {
  const Path v4 = "/proc/sys/net/ipv4/ip_forward";
  const Path v6 = "/proc/sys/net/ipv6/conf";
  if (!SysctlIs(v4, "1")) RETURN_IF_ERROR(WriteFile(v4, "1"));
  if (!ipv6 || SysctlIs(v6 / "all/forwarding", "1")) return OkStatus();
  // A host that forwards ignores router adverts, and so loses its own default route, unless this is 2.
  ASSIGN_OR_RETURN(const std::vector<std::string> links, ListDirectory(v6));
  for (const std::string& link : links) {
    if (SysctlIs(v6 / link / "accept_ra", "1")) RETURN_IF_ERROR(WriteFile(v6 / link / "accept_ra", "2"));
  }
  return WriteFile(v6 / "all/forwarding", "1");
}

Status FilterBridgedTraffic(const Namespace& switch_namespace) {
  RETURN_IF_ERROR(LoadBridgeNetfilter());
  return switch_namespace.Set(BridgeFiltering("1"));
}

bool HostFiltersBridgedTraffic() { return SysctlIs(Path(kBridgeSysctls) / "bridge-nf-call-iptables", "1"); }

}  // namespace tutti::net
