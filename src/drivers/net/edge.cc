#include "drivers/net/edge.h"

#include <algorithm>

#include "base/strings.h"
#include "drivers/net/announce.h"
#include "drivers/net/edge_routes.h"
#include "drivers/net/flows.h"
#include "drivers/net/host.h"
#include "drivers/net/layout.h"
#include "drivers/net/nft.h"

namespace tutti::net {
namespace {

constexpr const char* kOutsideLink = "outside";
constexpr int kTransitMtu = 1500;

Path EdgePin(const Settings& settings) { return settings.runtime_dir / "edge"; }
std::string UplinkLinkName(const Settings& settings) { return EdgeLinkPrefix(settings) + "up"; }

StatusOr<std::set<NetworkId>> NetworksLinkedTo(const Namespace& where, const Settings& settings,
                                               bool routers_only) {
  ASSIGN_OR_RETURN(Links links, Links::Open(where));
  ASSIGN_OR_RETURN(const std::vector<Link> all, links.List());
  std::set<NetworkId> networks;
  for (const Link& link : all) {
    const std::optional<NetworkId> network = NetworkOfEdgeLink(settings, link.name);
    if (network && (!routers_only || link.master == 0)) networks.insert(*network);
  }
  return networks;
}

// Gives our namespace its place on the operator's LAN.
Status JoinUplinkBridge(const Settings& settings, const Namespace& routing) {
  const Uplink& uplink = settings.uplink;
  const MacAddress mac = MacForAddress(uplink.addresses.front().address);
  ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
  ASSIGN_OR_RETURN(const Link bridge, FindHostBridge(host, uplink.bridge));
  RETURN_IF_ERROR(JoinHostBridge(host, bridge, UplinkLinkName(settings), routing, {kOutsideLink, mac}));

  ASSIGN_OR_RETURN(Links links, Links::Open(routing));
  ASSIGN_OR_RETURN(const Link outside, links.Get(kOutsideLink));
  RETURN_IF_ERROR(links.BringUp(outside));
  for (const InterfaceAddress& own : uplink.addresses) {
    RETURN_IF_ERROR(links.AddAddress({outside.index, own.address, own.prefix}));
  }
  for (const IpAddress& gateway : uplink.gateways) {
    RETURN_IF_ERROR(links.SetRoute({Everywhere(gateway), outside.index, gateway}));
  }
  return OkStatus();
}

Status RemoveEdgeNamespace(const Settings& settings) {
  ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
  ASSIGN_OR_RETURN(const std::optional<Link> link, host.Find(UplinkLinkName(settings)));
  if (link) RETURN_IF_ERROR(host.Delete(*link));
  return Namespace::Unpin(EdgePin(settings));
}

// Forgets flows that go to this router but should not, and the other way round.
Status ForgetMisroutedFlows(const Namespace& routing, const IpAddress& outer,
                            const std::set<Service>& services) {
  ASSIGN_OR_RETURN(Links links, Links::Open(routing));
  ASSIGN_OR_RETURN(const std::vector<LinkAddress> own, links.Addresses());
  return ForgetFlows(routing, [&](const Flow& flow) {
    const auto is_destination = [&](const LinkAddress& a) { return a.address == flow.original.destination; };
    if (!flow.original.destination.IsLoopback() && std::ranges::none_of(own, is_destination)) return false;
    return services.contains({flow.protocol, flow.original.destination_port}) != (flow.reply.source == outer);
  });
}

}  // namespace

StatusOr<ServiceRoutes> ParseForwards(const nft::ListedTable::Elements& elements) {
  ServiceRoutes forwards;
  for (const std::vector<std::string>& words : elements) {
    if (words.size() != 3) continue;
    const Protocol protocol = words[0] == "tcp" || words[0] == "6" ? Protocol::kTcp : Protocol::kUdp;
    ASSIGN_OR_RETURN(forwards[Service(protocol, ParseInt(words[1]).value_or(0))], IpAddress::Parse(words[2]));
  }
  return forwards;
}

Status Edge::Adopt() {
  const std::lock_guard lock(mutex_);
  const Path record = settings_.runtime_dir / "uplink";
  const std::string uplink = settings_.uplink.ToString() + " over " + settings_.transit.ToString();
  if (ReadFile(record).value_or("") == uplink) {
    RETURN_IF_ERROR(AdoptForwards());
    return RemoveUnusedParts();
  }
  ASSIGN_OR_RETURN(const std::optional<Namespace> old_edge, Namespace::Find(EdgePin(settings_)));
  const Namespace host = Namespace::Host();
  const Namespace& routing = old_edge ? *old_edge : host;
  ASSIGN_OR_RETURN(const std::set<NetworkId> routers, NetworksLinkedTo(routing, settings_, true));
  for (const NetworkId network : routers) RETURN_IF_ERROR(Unplug(routing, network));
  RETURN_IF_ERROR(RemoveUnusedParts());
  return WriteFileAtomically(record, uplink);
}

Status Edge::AdoptForwards() {
  ASSIGN_OR_RETURN(const std::optional<Namespace> routing, FindRoutingNamespace());
  if (!routing) return OkStatus();
  ASSIGN_OR_RETURN(nft::ListedTable table, nft::List(*routing, nft::Table("inet", EdgeTableName(settings_))));
  ASSIGN_OR_RETURN(forwards_, ParseForwards(table.maps[kForwardsMap]));
  return OkStatus();
}

StatusOr<IpAddress> Edge::ConnectRouter(const NetworkPlan& plan, const Namespace& router) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const Namespace routing, EnsureRoutingNamespace());
  const bool ipv6 =
      std::ranges::any_of(plan.subnets, [](const Subnet& subnet) { return subnet.gateway.is_v6(); });
  RETURN_IF_ERROR(routing.Enter([&] { return EnableForwarding(ipv6); }));

  ASSIGN_OR_RETURN(Links links, Links::Open(routing));
  const std::string name = EdgeLinkName(settings_, plan.id);
  ASSIGN_OR_RETURN(const Link link,
                   links.AddVeth({name, kEdgeMac}, router, {kWanLink, kRouterMac}, kTransitMtu));
  if (!link.up) {
    // route_localnet lets the host reach a forwarded port as localhost.
    RETURN_IF_ERROR(routing.Set({{"ipv4/conf/" + name + "/route_localnet", "1"},
                                 {"ipv6/conf/" + name + "/accept_dad", "0"},
                                 {"ipv6/conf/" + name + "/accept_ra", "0"},
                                 {"ipv6/conf/" + name + "/disable_ipv6", ipv6 ? "0" : "1"}}));
  }
  RETURN_IF_ERROR(links.BringUp(link));
  RETURN_IF_ERROR(links.AddAddress({link.index, TransitGateway(settings_.transit), 32}));
  ASSIGN_OR_RETURN(const IpAddress outer, EnsureOuterAddress(links, link, settings_.transit));
  if (ipv6) {
    RETURN_IF_ERROR(links.AddAddress({link.index, LinkLocalOf(kEdgeMac), 64}));
    RETURN_IF_ERROR(links.SetRoute({Single(TransitV6(outer)), link.index}));
  }
  return outer;
}

StatusOr<std::set<uint16_t>> Edge::Publish(const NetworkPlan& plan, const IpAddress& outer) {
  std::set<IpAddress> floating_ips;
  for (const FloatingIpPlan& floating : plan.nat.floating_ips) floating_ips.insert(floating.address);
  std::set<Service> services;
  for (const ForwardPlan& forward : plan.nat.forwards) {
    if (!forward.floating_ip) services.emplace(forward.protocol, forward.external_port);
  }
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const std::optional<Namespace> routing, FindRoutingNamespace());
  if (!routing) return Unavailable("the uplink's namespace is missing");
  ASSIGN_OR_RETURN(Links links, Links::Open(*routing));
  ASSIGN_OR_RETURN(const Link link, links.Get(EdgeLinkName(settings_, plan.id)));
  RETURN_IF_ERROR(RouteFloatingIps(links, link, outer, floating_ips));
  return SetForwards(*routing, outer, services);
}

Status Edge::Announce(const NetworkPlan& plan) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const std::optional<Namespace> routing, FindRoutingNamespace());
  if (!routing) return Unavailable("the uplink's namespace is missing");
  const std::vector<nft::Table> claims = {FloatingClaimsTable(settings_, plan.id, plan.nat.floating_ips)};
  RETURN_IF_ERROR(nft::Delete(*routing, claims));  // With what other hosts have claimed so far.
  if (plan.nat.floating_ips.empty()) return OkStatus();
  RETURN_IF_ERROR(nft::Load(*routing, claims));
  return AnnounceFloatingIps(*routing, plan.nat.floating_ips);
}

StatusOr<std::set<uint16_t>> Edge::SetForwards(const Namespace& routing, const IpAddress& outer,
                                               const std::set<Service>& wanted) {
  const size_t before =
      std::erase_if(forwards_, [&](const auto& forward) { return forward.second == outer; });
  std::set<Service> served;
  std::set<uint16_t> busy_ports;
  for (const Service& service : wanted) {
    if (!on_bridge() && !held_ports_[service].valid()) {
      ASSIGN_OR_RETURN(held_ports_[service], HoldHostPort(service.first, service.second));
    }
    if (on_bridge() || held_ports_[service].valid()) {
      forwards_[service] = outer;
      served.insert(service);
    } else {
      busy_ports.insert(service.second);
    }
  }
  std::erase_if(held_ports_, [&](const auto& held) { return !forwards_.contains(held.first); });
  RETURN_IF_ERROR(LoadRoutingTables(routing));
  if (settled_[outer] != served || before != served.size()) {
    RETURN_IF_ERROR(ForgetMisroutedFlows(routing, outer, served));
    settled_[outer] = served;
  }
  return busy_ports;
}

StatusOr<int> Edge::ConnectSwitch(const NetworkPlan& plan, const Namespace& switch_namespace) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(Links host, Links::Open(Namespace::Host()));
  ASSIGN_OR_RETURN(const Link bridge, FindHostBridge(host, plan.host_bridge));
  RETURN_IF_ERROR(LoadHostTables());
  RETURN_IF_ERROR(
      JoinHostBridge(host, bridge, EdgeLinkName(settings_, plan.id), switch_namespace, {kTrunkLink}));
  return bridge.mtu;
}

Status Edge::Disconnect(NetworkId network) {
  const std::lock_guard lock(mutex_);
  // Adopt has found whatever an earlier daemon left, and nothing is ever linked without the tables.
  if (host_tables_.empty()) return OkStatus();
  RETURN_IF_ERROR(Unplug(Namespace::Host(), network));
  ASSIGN_OR_RETURN(const std::optional<Namespace> own, Namespace::Find(EdgePin(settings_)));
  if (own) RETURN_IF_ERROR(Unplug(*own, network));
  return RemoveUnusedParts();
}

Status Edge::Unplug(const Namespace& where, NetworkId network) {
  ASSIGN_OR_RETURN(Links links, Links::Open(where));
  ASSIGN_OR_RETURN(const std::optional<Link> link, links.Find(EdgeLinkName(settings_, network)));
  if (!link) return OkStatus();
  ASSIGN_OR_RETURN(const std::optional<IpAddress> outer, FindOuterAddress(links, *link, settings_.transit));
  RETURN_IF_ERROR(RouteFloatingIps(links, *link, outer.value_or(IpAddress()), {}));
  if (settings_.overlay) RETURN_IF_ERROR(nft::Delete(where, {FloatingClaimsTable(settings_, network, {})}));
  const auto leads_there = [&](const auto& forward) { return forward.second == outer; };
  if (std::ranges::any_of(forwards_, leads_there)) RETURN_IF_ERROR(SetForwards(where, *outer, {}));
  return links.Delete(*link);
}

Status Edge::RemoveUnusedParts() {
  ASSIGN_OR_RETURN(const std::optional<Namespace> own, Namespace::Find(EdgePin(settings_)));
  if (own) {
    ASSIGN_OR_RETURN(const std::set<NetworkId> routers, NetworksLinkedTo(*own, settings_, true));
    if (!routers.empty()) return LoadHostTables();
    RETURN_IF_ERROR(RemoveEdgeNamespace(settings_));
  }
  ASSIGN_OR_RETURN(const std::set<NetworkId> networks, NetworksLinkedTo(Namespace::Host(), settings_, false));
  if (!networks.empty()) return LoadHostTables();
  RETURN_IF_ERROR(nft::Delete(Namespace::Host(), EdgeTables(settings_, {}, false, {})));
  host_tables_.clear();
  return OkStatus();
}

Status Edge::RestoreTables() {
  const std::lock_guard lock(mutex_);
  return host_tables_.empty() ? OkStatus() : LoadHostTables();
}

StatusOr<bool> Edge::HasTables() {
  const std::lock_guard lock(mutex_);
  return nft::Exists(Namespace::Host(), nft::Table("inet", EdgeTableName(settings_)));
}

StatusOr<std::set<NetworkId>> Edge::ConnectedNetworks() {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(std::set<NetworkId> networks, NetworksLinkedTo(Namespace::Host(), settings_, false));
  ASSIGN_OR_RETURN(const std::optional<Namespace> own, Namespace::Find(EdgePin(settings_)));
  if (!own) return networks;
  ASSIGN_OR_RETURN(std::set<NetworkId> routers, NetworksLinkedTo(*own, settings_, true));
  networks.merge(routers);
  return networks;
}

StatusOr<std::optional<Namespace>> Edge::FindRoutingNamespace() const {
  if (on_bridge()) return Namespace::Find(EdgePin(settings_));
  return std::optional(Namespace::Host());
}

StatusOr<Namespace> Edge::EnsureRoutingNamespace() {
  RETURN_IF_ERROR(LoadHostTables());
  ASSIGN_OR_RETURN(std::optional<Namespace> routing, FindRoutingNamespace());
  if (!routing) {
    ASSIGN_OR_RETURN(routing, Namespace::Make(EdgePin(settings_), {{"ipv6/conf/default/accept_dad", "0"}}));
  }
  if (on_bridge()) {
    RETURN_IF_ERROR(LoadRoutingTables(*routing));
    RETURN_IF_ERROR(JoinUplinkBridge(settings_, *routing));
  }
  return std::move(*routing);
}

Status Edge::LoadHostTables() {
  const bool routing = settings_.uplink.mode == Uplink::Mode::kNat;
  return nft::LoadIfChanged(
      Namespace::Host(), EdgeTables(settings_, FindResolvers(settings_), routing, forwards_), host_tables_);
}

Status Edge::LoadRoutingTables(const Namespace& routing) {
  if (!on_bridge()) return LoadHostTables();
  return nft::LoadIfChanged(routing, EdgeTables(settings_, {}, true, forwards_), routing_tables_);
}

}  // namespace tutti::net
