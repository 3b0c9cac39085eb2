// A router translates everything that leaves, so ranges may overlap, and lets in only what a floating IP or a
// forward leads to. A guest that calls one of those goes out to the edge and comes back like anybody else.
#include "drivers/net/layout.h"
#include "drivers/net/rules.h"

namespace tutti::net {
namespace {

using namespace nft;  // NOLINT(google-build-using-namespace)

Term FromLan() { return Is(Meta("iifname"), kLanLink); }
Term FromWan() { return Is(Meta("iifname"), kWanLink); }
Term ToWan() { return Is(Meta("oifname"), kWanLink); }

void AddRouterFilters(Table& table, const NetworkPlan& plan, const Cidr& transit) {
  table.AddChain("input", {"filter", "input", 0, "drop"});
  table.AddRule("input", {IsEstablished(), Accept()});
  table.AddRule("input", {IsNeighbourDiscovery(), Accept()});
  table.AddRule("input", {Is(Header("ip", "daddr"), transit), Drop()});
  table.AddRule("input", {FromLan(), Is(Header("udp", "dport"), 67), Accept()});
  table.AddRule("input", {FromLan(), Is(Header("ip6", "saddr"), *Cidr::Parse("fe80::/10")), Accept()});

  table.AddChain("forward", {"filter", "forward", 0, "drop"});
  table.AddRule("forward", {IsEstablished(), Accept()});
  table.AddRule("forward", {HasFlag(Conntrack("state"), "invalid"), Drop()});  // It would not be translated.
  table.AddRule("forward", {FromWan(), HasFlag(Conntrack("status"), "dnat"), Accept()});
  // Link-local addresses are the host's neighbours, and among them the metadata service of a rented host.
  for (const Cidr& closed : {transit, TransitV6Range(), *Cidr::Parse("169.254.0.0/16")}) {
    table.AddRule("forward", {Is(AddressField(closed.first(), "daddr"), closed), Drop()});
  }

  // An answer to any other source would leave by the uplink, towards whoever really has that address.
  for (const Subnet& subnet : plan.subnets) {
    const Term from_guest = Is(AddressField(subnet.gateway, "saddr"), subnet.range);
    table.AddRule("input", {FromLan(), from_guest, Accept()});
    table.AddRule("forward", {FromLan(), ToWan(), from_guest, Accept()});
  }
}

void AddRouterTranslation(Table& table, const NatPlan& nat, const IpAddress& outer) {
  table.AddChain("inbound", {"nat", "prerouting", -100});
  table.AddChain("outbound", {"nat", "postrouting", 100});
  for (const ForwardPlan& forward : nat.forwards) {
    table.AddRule("inbound", {FromWan(), Is(Header("ip", "daddr"), forward.floating_ip.value_or(outer)),
                              Is(Meta("l4proto"), ProtocolName(forward.protocol)),
                              Is(Header("th", "dport"), forward.external_port),
                              DestinationNat(forward.target, forward.target_port)});
  }
  for (const FloatingIpPlan& floating : nat.floating_ips) {
    if (!floating.target) continue;
    Terms inbound = {FromWan(), Is(Header("ip", "daddr"), floating.address)};
    if (floating.forwards_only) inbound.push_back(Is(Header("icmp", "type"), "echo-request"));
    inbound.push_back(DestinationNat(*floating.target));
    table.AddRule("inbound", inbound);
    table.AddRule("outbound",
                  {ToWan(), Is(Header("ip", "saddr"), *floating.target), SourceNat(floating.address)});
  }
  table.AddRule("outbound", {ToWan(), Masquerade()});
}

// Counts outside the translation, where every packet of a flow shows the floating address.
void AddRouterMeters(Table& table, const std::vector<FloatingIpPlan>& floating_ips) {
  if (floating_ips.empty()) return;
  table.AddChain("received", {"filter", "prerouting", -300});
  table.AddChain("sent", {"filter", "postrouting", 200});
  for (const FloatingIpPlan& floating : floating_ips) {
    table.AddCounter(ReceivedCounterName(floating.id));
    table.AddCounter(SentCounterName(floating.id));
    table.AddRule("received", {FromWan(), Is(Header("ip", "daddr"), floating.address),
                               Count(ReceivedCounterName(floating.id))});
    table.AddRule(
        "sent", {ToWan(), Is(Header("ip", "saddr"), floating.address), Count(SentCounterName(floating.id))});
  }
}

// Counts one direction of what passes between ports and the edge, after the filter and by the port's own
// address, so however it is translated. A packet leaves the chain with its first count.
void AddPortMeters(Table& table, const NetworkPlan& plan, const Term& direction, std::string_view field,
                   const std::string& chain, std::string (*counter_name)(PortId)) {
  table.AddChain(chain, {"filter", "forward", 10});
  std::map<std::string, std::vector<std::pair<Term, Term>>> by_header;
  for (const PortPlan& port : plan.ports) {
    const std::string counter = counter_name(port.id);
    table.AddCounter(counter);
    table.AddChain("to-" + counter);
    table.AddRule("to-" + counter, {Count(counter)});
    for (const IpAddress& address : port.addresses)
      by_header[address.is_v4() ? "ip" : "ip6"].emplace_back(address, Goto("to-" + counter));
  }
  for (const auto& [header, counters] : by_header)
    table.AddRule(chain, {direction, Dispatch(Header(header, field), counters)});
  for (const PortPlan& port : plan.ports) {
    for (const Cidr& range : port.allowed_addresses) {
      table.AddRule(chain, {direction, Is(AddressField(range.first(), field), range),
                            Goto("to-" + counter_name(port.id))});
    }
  }
}

void AddBootMeters(Table& table, const NetworkPlan& plan) {
  table.AddChain("boot-requests", {"filter", "input", 10});
  for (const PortPlan& port : plan.ports) {
    table.AddCounter(PortBootCounterName(port.id));
    table.AddRule("boot-requests", {Is(Header("ip", "saddr"), port.addresses.front()),
                                    Is(Header("udp", "dport"), 69), Count(PortBootCounterName(port.id))});
  }
}

}  // namespace

std::string ReceivedCounterName(FloatingIpId id) { return fmt::format("received-{}", id); }
std::string SentCounterName(FloatingIpId id) { return fmt::format("sent-{}", id); }
std::string PortReceivedCounterName(PortId port) { return fmt::format("port-received-{}", port); }
std::string PortSentCounterName(PortId port) { return fmt::format("port-sent-{}", port); }
std::string PortBootCounterName(PortId port) { return fmt::format("port-boot-{}", port); }

Table RouterTable(const NetworkPlan& plan, const Cidr& transit, const std::optional<IpAddress>& outer) {
  Table table("inet", "router");
  AddRouterFilters(table, plan, transit);
  if (outer) AddRouterTranslation(table, plan.nat, *outer);
  AddRouterMeters(table, plan.nat.floating_ips);
  if (outer || plan.provisioning) {
    AddPortMeters(table, plan, FromWan(), "daddr", "ports-received", PortReceivedCounterName);
    AddPortMeters(table, plan, ToWan(), "saddr", "ports-sent", PortSentCounterName);
  }
  if (plan.provisioning) AddBootMeters(table, plan);
  return table;
}

}  // namespace tutti::net
