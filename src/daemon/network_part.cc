#include "daemon/network_part.h"

#include <algorithm>

#include "api/native/standard_methods.h"
#include "base/interface_name.h"
#include "cloud/network/kinds.h"
#include "daemon/settings/values.h"
#include "drivers/net/host.h"
#include "drivers/net/layout.h"
#include "drivers/net/linux_driver.h"
#include "drivers/net/overlay.h"
#include "drivers/net/wire.h"
#include "live/network/relayed_access.h"
#include "reconcile/network/reconcilers.h"

namespace tutti::daemon {
namespace {

constexpr const char* kRuntimeRoot = "/run/tutti";
// With "tt" before it and a network's number after it, it must fit the name of a device.
constexpr size_t kInstanceLength = 5;

// Routing one of these to a guest would cut the host, or the uplink, off.
Status CheckPoolIsSpare(const std::vector<IpAddress>& pool, const net::Settings& settings) {
  if (pool.empty()) return OkStatus();
  if (settings.uplink.mode == net::Uplink::Mode::kNone)
    return InvalidArgument("--floating-ips needs an --uplink other than none");
  ASSIGN_OR_RETURN(const std::set<IpAddress> vital, net::VitalAddresses(settings));
  for (const IpAddress& address : pool) {
    if (!vital.contains(address) && !settings.transit.Contains(address)) continue;
    return InvalidArgument(
        "--floating-ips includes {}, which the host, a gateway or a resolver has; leave it out by giving "
        "FIRST-LAST ranges",
        address.ToString());
  }
  return OkStatus();
}

bool IsHostPortFree(bool udp, int port) {
  const StatusOr<Fd> held = net::HoldHostPort(udp ? net::Protocol::kUdp : net::Protocol::kTcp, port);
  return held.ok() && held->valid();
}

StatusOr<network::HostView> LookAtHost(const net::Settings& settings) {
  network::HostView view;
  ASSIGN_OR_RETURN(view.ranges, net::RangesOfHost(settings));
  ASSIGN_OR_RETURN(view.vital, net::VitalAddresses(settings));
  ASSIGN_OR_RETURN(const std::vector<net::UplinkAddress> uplinks, net::UplinkAddresses(settings));
  for (const auto& [own, gateway] : uplinks) view.uplinks.push_back({own.address, own.prefix, gateway});
  return view;
}

}  // namespace

NetworkPart::NetworkPart() = default;
NetworkPart::~NetworkPart() = default;

void NetworkPart::DeclareFlags(Flags& flags) {
  flags.Add("uplink", uplink_,
            "Guests' way out: none, nat (through the host) or bridge:IFACE (onto that bridge's LAN).");
  flags.Add("uplink-address", uplink_addresses_,
            "For bridge:IFACE, an unused address on that LAN, such as 192.0.2.10/24.");
  flags.Add("uplink-gateway", uplink_gateways_, "For bridge:IFACE, that LAN's router.");
  flags.Add("provisioning-interface", provisioning_interface_,
            "The host's bridge on which physical nodes boot. Without it there are no provisioning networks.");
  flags.Add("floating-ips", floating_ips_,
            "The pool of floating IPs: an address, FIRST-LAST or a CIDR block.");
  flags.Add("forward-ports", forward_ports_, "The ports of the uplink's address that tenants may forward.");
  flags.Add("dns-server", dns_servers_, "Where guests' DNS queries go, in place of the host's resolvers.");
  flags.Add("default-network-range", default_range_, "The range of a network that names none.");
  flags.Add("transit-range", transit_range_,
            "Addresses that your site does not use, for the links from routers to the uplink.");
  flags.Add("overlay-port", overlay_port_,
            "The UDP port by which networks span hosts. The same on them all.");
  flags.AddSize("port-rate-limit", policy_.port_rate_limit,
                "The most bytes a second for any port, in each direction; 0 is no limit.");
  flags.Add("network-check-interval", check_interval_,
            "How often traffic counters are read and networks are checked against the host.");
}

StatusOr<net::Settings> NetworkPart::ReadHostSettings(const Wiring& wiring) const {
  net::Settings settings{.instance = wiring.instance_id.substr(0, kInstanceLength),
                         .runtime_dir = Path(kRuntimeRoot) / wiring.instance_id};
  ASSIGN_OR_RETURN(settings.uplink, net::Uplink::Parse(uplink_, uplink_addresses_, uplink_gateways_));
  ASSIGN_OR_RETURN(settings.transit, Annotate(ParseIpv4Range(transit_range_, 8, 30), "--transit-range"));
  if (!provisioning_interface_.empty())
    RETURN_IF_ERROR(Annotate(CheckInterfaceName(provisioning_interface_), "--provisioning-interface"));
  settings.provisioning_bridge = provisioning_interface_;
  for (const std::string& text : dns_servers_) {
    ASSIGN_OR_RETURN(const IpAddress server, Annotate(IpAddress::Parse(text), "--dns-server"));
    if (server.IsLoopback() || server.IsUnspecified()) {
      return InvalidArgument(
          "--dns-server {} is out of guests' reach; have it listen on another address of the host, and name "
          "that",
          text);
    }
    settings.dns_servers.push_back(server);
  }
  return settings;
}

Status NetworkPart::ReadPolicy(const net::Settings& settings) {
  policy_.has_uplink = settings.uplink.mode != net::Uplink::Mode::kNone;
  policy_.has_provisioning = !settings.provisioning_bridge.empty();
  policy_.look_at_host = [settings] { return LookAtHost(settings); };
  policy_.reserved_ranges = {settings.transit, net::TransitV6Range()};
  ASSIGN_OR_RETURN(policy_.default_range,
                   Annotate(ParseIpv4Range(default_range_, 8, 30), "--default-network-range"));
  if (policy_.default_range.Overlaps(settings.transit))
    return InvalidArgument("--default-network-range overlaps --transit-range");
  ASSIGN_OR_RETURN(policy_.floating_ips,
                   Annotate(network::ParseAddressPool(floating_ips_), "--floating-ips"));
  RETURN_IF_ERROR(CheckPoolIsSpare(policy_.floating_ips, settings));
  ASSIGN_OR_RETURN(policy_.forward_ports,
                   Annotate(network::PortRange::Parse(forward_ports_), "--forward-ports"));
  if (settings.uplink.mode == net::Uplink::Mode::kNat) policy_.is_host_port_free = IsHostPortFree;
  if (check_interval_ < 1s) return InvalidArgument("--network-check-interval must be at least 1s");
  return network::CheckRateLimit(policy_.port_rate_limit, "--port-rate-limit");
}

Status NetworkPart::ReadOverlay(const Wiring& wiring, net::Settings& settings) {
  if (overlay_port_ < 1 || overlay_port_ > UINT16_MAX)
    return InvalidArgument("--overlay-port is {}, and must be from 1 to {}", overlay_port_, UINT16_MAX);
  if (!wiring.fleet.is_shared()) return OkStatus();
  ASSIGN_OR_RETURN(const IpAddress address, IpAddress::Parse(wiring.fleet.address()));
  settings.overlay = {address, static_cast<uint16_t>(overlay_port_),
                      static_cast<uint16_t>(policy_.forward_ports.first),
                      static_cast<uint16_t>(policy_.forward_ports.last)};
  policy_.overlay_port = settings.overlay->udp_port;
  ASSIGN_OR_RETURN(overlay_mtu_, Annotate(net::LargestOverlayMtu(*settings.overlay), "--peer-address"));
  policy_.default_mtu = std::min(network::kEthernetMtu, overlay_mtu_);
  return OkStatus();
}

Status NetworkPart::Wire(Wiring& wiring) {
  ASSIGN_OR_RETURN(net::Settings settings, ReadHostSettings(wiring));
  RETURN_IF_ERROR(ReadPolicy(settings));
  RETURN_IF_ERROR(ReadOverlay(wiring, settings));
  if (wiring.public_address.empty()) {
    ASSIGN_OR_RETURN(const IpAddress address, net::HostAddressOnUplink(settings.uplink));
    wiring.public_address = address.ToString();
  }
  // On a bridge, forwards are at the uplink's own address, where the daemon is not.
  const bool on_bridge = settings.uplink.mode == net::Uplink::Mode::kBridge;
  policy_.forward_host =
      on_bridge ? settings.uplink.addresses.front().address.ToString() : wiring.public_address;

  driver_ = std::make_unique<net::LinuxDriver>(settings, wiring.loop);
  network::RegisterKinds(wiring.cloud.kinds(), policy_);
  reconcilers_ =
      std::make_unique<reconcile::NetworkReconcilers>(wiring.reconcilers, *driver_, policy_, check_interval_);
  if (settings.overlay) {
    span_ = &reconcilers_->SpanHosts({wiring.cloud, wiring.loop, wiring.fleet, wiring.peers, overlay_mtu_});
    relayed_access_ = live::MakeRelayedAccess(*driver_, wiring.cloud, wiring.peers);
  }
  api::AddStandardMethods<v1::Network>(wiring.methods);
  api::AddStandardMethods<v1::Port>(wiring.methods);
  api::AddStandardMethods<v1::SecurityGroup>(wiring.methods);
  api::AddStandardMethods<v1::FloatingIp>(wiring.methods);
  api::AddStandardMethods<v1::PortForward>(wiring.methods);
  return OkStatus();
}

Status NetworkPart::Start(Wiring& /*wiring*/) {
  RETURN_IF_ERROR(Annotate(driver_->Start(), "adopting the host's networks"));
  if (span_ != nullptr) span_->Start();
  return OkStatus();
}

void NetworkPart::Stop() {
  if (span_ != nullptr) span_->Stop();
  driver_.reset();
}

net::GuestAccess& NetworkPart::guest_access() {
  if (relayed_access_) return *relayed_access_;
  return *driver_;
}

net::RouterAccess& NetworkPart::router_access() { return *driver_; }
const net::Settings& NetworkPart::host_settings() const { return driver_->settings(); }

}  // namespace tutti::daemon
