#include "drivers/net/host_network.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/strings.h"
#include "drivers/net/announce.h"
#include "drivers/net/boot_files.h"
#include "drivers/net/flows.h"
#include "drivers/net/host.h"
#include "drivers/net/layout.h"
#include "drivers/net/nft.h"
#include "drivers/net/wire.h"

namespace tutti::net {
namespace {

// Holds a random id of the router's namespace, and so of its counters.
constexpr const char* kEpochFile = "epoch";
// Holds the term for which the router was made, unless that is the first.
constexpr const char* kTermFile = "term";
// Announcements are repeated, for hosts that missed one, by the first Apply after this long.
constexpr Duration kAnnouncementGap = 10s;

int64_t TermOfRouter(const Path& dir) { return ParseInt(ReadFile(dir / kTermFile).value_or("")).value_or(0); }

// The switch itself has no address and never speaks.
Namespace::Sysctls SwitchSysctls() { return {{"ipv6/conf/default/disable_ipv6", "1"}}; }

Namespace::Sysctls RouterSysctls() {
  return {{"ipv4/ip_forward", "1"},
          {"ipv4/conf/all/accept_redirects", "0"},
          {"ipv4/conf/default/accept_redirects", "0"},
          {"ipv6/conf/all/forwarding", "1"},
          {"ipv6/conf/default/disable_ipv6", "0"},
          {"ipv6/conf/default/accept_dad", "0"}};
}

// Makes the switch's bridge, and puts the trunk on it unless the router is on another host.
Status AssembleSwitch(const Namespace& switch_namespace, int mtu, bool has_trunk = true) {
  ASSIGN_OR_RETURN(Links links, Links::Open(switch_namespace));
  ASSIGN_OR_RETURN(const Link bridge, links.AddBridge(kSwitchLink, mtu));
  RETURN_IF_ERROR(links.BringUp(bridge));
  if (!has_trunk) return OkStatus();
  ASSIGN_OR_RETURN(const Link trunk, links.Get(kTrunkLink));
  return links.BringUp(trunk, &bridge);
}

Status ConfigureWan(const Namespace& router, const NetworkPlan& plan, const IpAddress& outer,
                    const Cidr& transit) {
  ASSIGN_OR_RETURN(Links links, Links::Open(router));
  ASSIGN_OR_RETURN(const Link wan, links.Get(kWanLink));
  RETURN_IF_ERROR(links.BringUp(wan));
  RETURN_IF_ERROR(links.AddAddress({wan.index, outer, 32}));
  RETURN_IF_ERROR(links.SetRoute({Everywhere(outer), wan.index, TransitGateway(transit)}));
  for (const Subnet& subnet : plan.subnets) {
    if (subnet.gateway.is_v4()) continue;
    RETURN_IF_ERROR(links.AddAddress({wan.index, TransitV6(outer), 128}));
    RETURN_IF_ERROR(links.SetRoute({Everywhere(subnet.gateway), wan.index, LinkLocalOf(kEdgeMac)}));
  }
  return OkStatus();
}

// Adds to `missing` what a namespace lacks of these links, which must be up, and tables.
Status FindMissingIn(const Path& pin, const std::vector<std::string>& link_names,
                     const std::vector<nft::Table>& tables, std::vector<std::string>& missing) {
  const std::string name = pin.filename();
  ASSIGN_OR_RETURN(const std::optional<Namespace> where, Namespace::Find(pin));
  if (!where) {
    missing.push_back(fmt::format("its {} is missing", name));
    return OkStatus();
  }
  ASSIGN_OR_RETURN(Links links, Links::Open(*where));
  for (const std::string& link_name : link_names) {
    ASSIGN_OR_RETURN(const std::optional<Link> link, links.Find(link_name));
    if (!link || !link->up)
      missing.push_back(fmt::format("the device {} of its {} is missing or down", link_name, name));
  }
  for (const nft::Table& table : tables) {
    ASSIGN_OR_RETURN(const bool exists, nft::Exists(*where, table));
    if (!exists)
      missing.push_back(fmt::format("the nftables table {} of its {} is missing", table.name(), name));
  }
  return OkStatus();
}

StatusOr<nft::ListedTable> ListPinned(const Path& pin, const nft::Table& table) {
  ASSIGN_OR_RETURN(const std::optional<Namespace> where, Namespace::Find(pin));
  return where ? nft::List(*where, table) : nft::ListedTable{};
}

// The number at the end of the name of a counter or a set.
int64_t IdInName(const std::string& name) {
  return ParseInt(name.substr(name.find_last_not_of("0123456789") + 1)).value_or(0);
}

// Whether a provisioning network's router was made for another range or gateway.
StatusOr<bool> HasOtherAddress(const Path& router_pin, const Subnet& subnet) {
  ASSIGN_OR_RETURN(const std::optional<Namespace> router, Namespace::Find(router_pin));
  if (!router) return false;
  ASSIGN_OR_RETURN(Links links, Links::Open(*router));
  ASSIGN_OR_RETURN(const std::optional<Link> lan, links.Find(kLanLink));
  ASSIGN_OR_RETURN(const std::vector<LinkAddress> addresses, links.Addresses());
  return lan && std::ranges::any_of(addresses, [&](const LinkAddress& own) {
           return own.link == lan->index && own.address.is_v4() &&
                  (own.address != subnet.gateway || own.prefix != subnet.range.prefix());
         });
}

}  // namespace

void NoteCounters(const nft::ListedTable& table, const std::string& epoch, Observed& observed) {
  for (const auto& [name, counter] : table.counters) {
    const int64_t id = IdInName(name);
    if (name == SentCounterName(id)) observed.traffic[id].sent_bytes = counter.bytes;
    if (name == PortSentCounterName(id)) observed.port_traffic[id].sent_bytes = counter.bytes;
    if (name == PortBootCounterName(id)) observed.port_traffic[id].boot_bytes = counter.bytes;
    if (name != ReceivedCounterName(id) && name != PortReceivedCounterName(id)) continue;
    Traffic& traffic = name == ReceivedCounterName(id) ? observed.traffic[id] : observed.port_traffic[id];
    traffic.received_bytes = counter.bytes;
    // Handles are never used twice in one table, nor those of tables in one namespace.
    traffic.epoch = fmt::format("{}/{}/{}", epoch, table.handle, counter.handle);
  }
}

HostNetwork::HostNetwork(NetworkId id, const Settings& settings, Edge& edge, Overlay& overlay,
                         EventLoop& loop)
    : id_(id),
      settings_(settings),
      edge_(edge),
      overlay_(overlay),
      dir_(NetworkDir(settings, id)),
      dnsmasq_(dir_, loop) {}

bool HostNetwork::HasUplink(const NetworkPlan& plan) const {
  return plan.external() || (!plan.isolated && settings_.uplink.mode != Uplink::Mode::kNone);
}

StatusOr<Applied> HostNetwork::Apply(const NetworkPlan& plan, std::function<void()> on_damage) {
  Applied applied{.mtu = plan.mtu, .has_uplink = HasUplink(plan)};
  if (plan.provisioning) {
    ASSIGN_OR_RETURN(const bool moved, HasOtherAddress(RouterPin(settings_, id_), plan.subnets.front()));
    if (moved) RETURN_IF_ERROR(Remove());
  }
  ASSIGN_OR_RETURN(const Namespace switch_namespace, EnsureSwitch(plan));
  if (plan.external()) {
    ASSIGN_OR_RETURN(applied.mtu, edge_.ConnectSwitch(plan, switch_namespace));
    RETURN_IF_ERROR(AssembleSwitch(switch_namespace, applied.mtu));
    return applied;
  }
  if (plan.overlay) RETURN_IF_ERROR(RemoveSupersededRouter(plan, switch_namespace));
  if (!plan.has_router()) {
    RETURN_IF_ERROR(AssembleSwitch(switch_namespace, plan.mtu, false));
    RETURN_IF_ERROR(overlay_.Connect(plan, switch_namespace));
    return applied;
  }
  ASSIGN_OR_RETURN(const Namespace router, EnsureRouter(plan, switch_namespace));
  RETURN_IF_ERROR(AssembleSwitch(switch_namespace, plan.mtu));
  RETURN_IF_ERROR(plan.has_tunnels() ? overlay_.Connect(plan, switch_namespace) : overlay_.Disconnect(id_));
  const std::vector<IpAddress> resolvers =
      applied.has_uplink ? FindResolvers(settings_) : std::vector<IpAddress>();
  RETURN_IF_ERROR(dnsmasq_.Serve(router, DnsmasqFiles::For(plan, dir_, resolvers), std::move(on_damage)));
  ASSIGN_OR_RETURN(applied.busy_ports, ApplyUplink(plan, router));
  if (plan.provisioning) RETURN_IF_ERROR(ConnectWire(settings_, plan, switch_namespace));
  RETURN_IF_ERROR(AnnounceIfDue(plan, router));
  return applied;
}

Status HostNetwork::AnnounceIfDue(const NetworkPlan& plan, const Namespace& router) {
  if (!plan.overlay || !plan.overlay->may_announce) return OkStatus();
  const auto now = std::chrono::steady_clock::now();
  if (now < next_announcement_ && announced_ == plan.nat.floating_ips) return OkStatus();
  if (plan.router_term() > 0) RETURN_IF_ERROR(AnnounceRouter(router, plan));
  if (HasUplink(plan)) RETURN_IF_ERROR(edge_.Announce(plan));
  announced_ = plan.nat.floating_ips;
  next_announcement_ = now + kAnnouncementGap;
  return OkStatus();
}

// Also one that has moved away and back unnoticed: its counters and flows are out of date.
Status HostNetwork::RemoveSupersededRouter(const NetworkPlan& plan, const Namespace& switch_namespace) {
  if (!PathExists(RouterPin(settings_, id_))) return OkStatus();
  if (plan.has_router() && TermOfRouter(dir_) == plan.router_term()) return OkStatus();
  // The kernel takes its time over the devices of a namespace that has gone.
  ASSIGN_OR_RETURN(Links links, Links::Open(switch_namespace));
  ASSIGN_OR_RETURN(const std::optional<Link> trunk, links.Find(kTrunkLink));
  if (trunk) RETURN_IF_ERROR(links.Delete(*trunk));
  return RemoveRouter();
}

StatusOr<Namespace> HostNetwork::EnsureSwitch(const NetworkPlan& plan) {
  ASSIGN_OR_RETURN(std::optional<Namespace> found, Namespace::Find(SwitchPin(settings_, id_)));
  if (!found) {
    RETURN_IF_ERROR(Remove());  // What is left would be linked to the old one.
    RETURN_IF_ERROR(MakePassableDirectory(dir_));
    ASSIGN_OR_RETURN(found, Namespace::Make(SwitchPin(settings_, id_), SwitchSysctls()));
  }
  if (NeedsFirewall(plan)) RETURN_IF_ERROR(FilterBridgedTraffic(*found));
  if (plan.provisioning) RETURN_IF_ERROR(WriteBootFiles(dir_, plan));
  std::vector<nft::Table> tables = {PortGuardTable(plan), FirewallTable(plan)};
  if (plan.overlay) tables.push_back(RouterTermTable(plan));
  RETURN_IF_ERROR(nft::LoadIfChanged(*found, std::move(tables), switch_tables_));
  if (plan.provisioning) RETURN_IF_ERROR(RemoveStaleBootFiles(dir_, plan));
  return std::move(*found);
}

StatusOr<Namespace> HostNetwork::EnsureRouter(const NetworkPlan& plan, const Namespace& switch_namespace) {
  ASSIGN_OR_RETURN(std::optional<Namespace> router, Namespace::Find(RouterPin(settings_, id_)));
  if (!router) {
    RETURN_IF_ERROR(dnsmasq_.Stop());
    RETURN_IF_ERROR(WriteFile(dir_ / kEpochFile, NewUuid()));
    if (plan.router_term() > 0)
      RETURN_IF_ERROR(WriteFile(dir_ / kTermFile, std::to_string(plan.router_term())));
    next_announcement_ = {};
    ASSIGN_OR_RETURN(router, Namespace::Make(RouterPin(settings_, id_), RouterSysctls()));
  }
  ASSIGN_OR_RETURN(Links links, Links::Open(*router));
  const MacAddress mac = plan.provisioning ? MacForAddress(plan.subnets.front().gateway) : kRouterMac;
  ASSIGN_OR_RETURN(const Link lan, links.AddVeth({kLanLink, mac}, switch_namespace, {kTrunkLink}, plan.mtu));
  if (!lan.up) RETURN_IF_ERROR(dnsmasq_.Stop());  // Its sockets would be bound to the link before this one.
  RETURN_IF_ERROR(links.BringUp(lan));
  for (const Subnet& subnet : plan.subnets) {
    RETURN_IF_ERROR(links.AddAddress({lan.index, subnet.gateway, subnet.range.prefix()}));
    // The kernel would add this a moment later, but dnsmasq needs it when it starts.
    if (subnet.gateway.is_v6()) RETURN_IF_ERROR(links.AddAddress({lan.index, LinkLocalOf(kRouterMac), 64}));
  }
  return std::move(*router);
}

StatusOr<std::set<uint16_t>> HostNetwork::ApplyUplink(const NetworkPlan& plan, const Namespace& router) {
  if (!HasUplink(plan)) {
    RETURN_IF_ERROR(edge_.Disconnect(id_));
    RETURN_IF_ERROR(LoadRouterTables(plan, router, std::nullopt));
    return std::set<uint16_t>();
  }
  ASSIGN_OR_RETURN(const IpAddress outer, edge_.ConnectRouter(plan, router));
  RETURN_IF_ERROR(LoadRouterTables(plan, router, outer));
  RETURN_IF_ERROR(ConfigureWan(router, plan, outer, settings_.transit));
  if (settled_nat_ != plan.nat) {
    RETURN_IF_ERROR(
        ForgetFlows(router, [&](const Flow& flow) { return IsStaleInRouter(flow, plan.nat, outer); }));
    settled_nat_ = plan.nat;
  }
  return edge_.Publish(plan, outer);
}

Status HostNetwork::LoadRouterTables(const NetworkPlan& plan, const Namespace& router,
                                     const std::optional<IpAddress>& outer) {
  std::vector<nft::Table> tables = {RouterTable(plan, settings_.transit, outer)};
  if (plan.overlay && settings_.overlay)
    tables.push_back(
        OtherHostsTable(*settings_.overlay, plan.overlay->other_hosts, FindResolvers(settings_)));
  return nft::LoadIfChanged(router, std::move(tables), router_tables_);
}

Status HostNetwork::RemoveRouter() {
  RETURN_IF_ERROR(edge_.Disconnect(id_));
  RETURN_IF_ERROR(dnsmasq_.Stop());
  return Namespace::Unpin(RouterPin(settings_, id_));
}

Status HostNetwork::Remove() {
  RETURN_IF_ERROR(DisconnectWire(settings_, id_));
  RETURN_IF_ERROR(overlay_.Disconnect(id_));
  RETURN_IF_ERROR(RemoveRouter());
  RETURN_IF_ERROR(Namespace::Unpin(SwitchPin(settings_, id_)));
  return RemovePath(dir_);
}

StatusOr<std::vector<std::string>> HostNetwork::FindMissing(const NetworkPlan& plan) {
  std::vector<std::string> missing;
  std::vector<std::string> switch_links = {kSwitchLink};
  if (plan.external() || plan.has_router()) switch_links.emplace_back(kTrunkLink);
  if (plan.has_tunnels()) switch_links.emplace_back(kOverlayLink);
  if (plan.provisioning) switch_links.emplace_back(kWireLink);
  RETURN_IF_ERROR(FindMissingIn(SwitchPin(settings_, id_), switch_links,
                                {PortGuardTable({}), FirewallTable({})}, missing));
  if (plan.has_tunnels()) RETURN_IF_ERROR(overlay_.FindMissing(plan, missing));
  if (!plan.external() && !plan.has_router()) {
    if (PathExists(RouterPin(settings_, id_)))
      missing.emplace_back("its router has moved, but is here still");
    return missing;
  }
  if (HasUplink(plan)) {
    ASSIGN_OR_RETURN(const bool guarded, edge_.HasTables());
    if (!guarded) missing.push_back("the host's nftables table " + EdgeTableName(settings_) + " is missing");
  }
  if (plan.external()) return missing;
  std::vector<std::string> links = {kLanLink};
  if (HasUplink(plan)) links.emplace_back(kWanLink);
  RETURN_IF_ERROR(FindMissingIn(RouterPin(settings_, id_), links, {RouterTable({}, {}, {})}, missing));
  ASSIGN_OR_RETURN(const bool serving, dnsmasq_.IsRunning());
  if (!serving) missing.emplace_back("its dnsmasq is not running");
  return missing;
}

StatusOr<Observed> ObserveNetwork(const Settings& settings, NetworkId id) {
  Observed observed;
  if (PathExists(RouterPin(settings, id))) {
    ASSIGN_OR_RETURN(const std::string epoch, ReadFile(NetworkDir(settings, id) / kEpochFile));
    ASSIGN_OR_RETURN(const nft::ListedTable table,
                     ListPinned(RouterPin(settings, id), RouterTable({}, {}, {})));
    NoteCounters(table, epoch, observed);
    if (settings.overlay) observed.router_term = TermOfRouter(NetworkDir(settings, id));
    return observed;
  }
  ASSIGN_OR_RETURN(const nft::ListedTable table, ListPinned(SwitchPin(settings, id), PortGuardTable({})));
  for (const auto& [name, elements] : table.sets) {
    for (const std::vector<std::string>& words : elements) {
      ASSIGN_OR_RETURN(const IpAddress address, IpAddress::Parse(Join(words, " ")));
      if (!address.IsUnspecified()) observed.leases[IdInName(name)].push_back(address);
    }
  }
  return observed;
}

}  // namespace tutti::net
