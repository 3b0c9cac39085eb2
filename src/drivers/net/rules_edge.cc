// These tables may be in the host's own namespace, beside its firewall. They accept by default and drop only
// what comes from our links, so they can cut off nobody else.
#include "drivers/net/layout.h"
#include "drivers/net/rules.h"

namespace tutti::net {
namespace {

using namespace nft;  // NOLINT(google-build-using-namespace)

// Says that a packet reached the host through one of our links on a bridge, which the IP hooks cannot see.
// Kubernetes, Calico, Cilium and Tailscale use other bits.
constexpr uint32_t kBridgedGuestMark = 0x20;

Term OurLinks(const Settings& settings) { return EdgeLinkPrefix(settings) + "*"; }

Table BridgedGuestMarker(const Settings& settings) {
  Table table("bridge", EdgeTableName(settings));
  table.AddChain("input", {"filter", "input", -200});
  table.AddRule("input", {Is(Meta("iifname"), OurLinks(settings)), AddToMark(kBridgedGuestMark)});
  return table;
}

void GuardServices(Table& table, const Settings& settings, const std::vector<IpAddress>& resolvers) {
  table.AddChain("guest");
  table.AddRule("guest", {IsEstablished(), Accept()});
  table.AddRule("guest", {Is(Header("icmpv6", "type"),
                             OneOf({"nd-neighbor-solicit", "nd-neighbor-advert", "nd-router-solicit"})),
                          Accept()});
  for (const IpAddress& resolver : resolvers) {
    table.AddRule("guest",
                  {Is(AddressField(resolver, "daddr"), resolver), Is(Meta("l4proto"), OneOf({"tcp", "udp"})),
                   Is(Header("th", "dport"), 53), Accept()});
  }
  table.AddRule("guest", {Drop()});

  const Term routed = Is(Meta("iifname"), OurLinks(settings));
  const Term bridged = Is(Masked(Meta("mark"), kBridgedGuestMark), kBridgedGuestMark);
  table.AddChain("input", {"filter", "input", -10});
  table.AddRule("input",
                {bridged, Is(Header("udp", "dport"), OneOf({67, 547})), Accept()});  // The LAN's DHCP.
  table.AddChain("forward", {"filter", "forward", -10});
  for (const Term& from_guest : {routed, bridged}) {
    table.AddRule("input", {from_guest, Goto("guest")});
    // A port that the host passes on to a container is one of its services too.
    table.AddRule("forward",
                  {from_guest, Is(Conntrack("direction"), "original"), HasFlag(Conntrack("status"), "dnat"),
                   IsNot(Meta("oifname"), kEveryDaemonsLinks), Drop()});
  }
}

void AddEdgeTranslation(Table& table, const Settings& settings, const ServiceRoutes& forwards) {
  std::vector<std::pair<Term, Term>> elements;
  for (const auto& [service, router] : forwards) {
    elements.emplace_back(Joined({ProtocolName(service.first), service.second}), router);
  }
  table.AddServiceMap(kForwardsMap, elements);
  const Term router = Lookup(Joined({Meta("l4proto"), Header("th", "dport")}), kForwardsMap);
  for (const char* hook : {"prerouting", "output"}) {
    table.AddChain(hook, {"nat", hook, -100});
    table.AddRule(hook,
                  {Is(Meta("nfproto"), "ipv4"), Is(DestinationType(), "local"), DestinationNat(router)});
  }

  table.AddChain("postrouting", {"nat", "postrouting", 100});
  table.AddRule("postrouting", {Is(Header("ip", "saddr"), settings.transit), Masquerade()});
  table.AddRule("postrouting", {Is(Header("ip6", "saddr"), TransitV6Range()), Masquerade()});
  table.AddRule("postrouting", {Is(Meta("oifname"), OurLinks(settings)),
                                Is(Header("ip", "saddr"), *Cidr::Parse("127.0.0.0/8")), Masquerade()});
}

}  // namespace

std::vector<Table> EdgeTables(const Settings& settings, const std::vector<IpAddress>& resolvers, bool routing,
                              const ServiceRoutes& forwards) {
  Table table("inet", EdgeTableName(settings));
  GuardServices(table, settings, resolvers);
  if (routing) AddEdgeTranslation(table, settings, forwards);
  return {table, BridgedGuestMarker(settings)};
}

}  // namespace tutti::net
