// One network on this host: its switch, its router and their tables.
//
// Each network has a switch namespace to itself, and so a connection table of its own: tenants with the same
// range cannot open each other's firewalls or fill each other's tables. Rules are always in place before the
// link that needs them. What this object remembers only saves work; a new one finds everything again.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drivers/net/dnsmasq.h"
#include "drivers/net/driver.h"
#include "drivers/net/edge.h"
#include "drivers/net/nft.h"
#include "drivers/net/overlay.h"

namespace tutti::net {

// Not thread-safe. The methods are those of Driver.
class HostNetwork {
 public:
  HostNetwork(NetworkId id, const Settings& settings, Edge& edge, Overlay& overlay, EventLoop& loop);

  StatusOr<Applied> Apply(const NetworkPlan& plan, std::function<void()> on_damage);
  Status Remove();
  StatusOr<std::vector<std::string>> FindMissing(const NetworkPlan& plan);

 private:
  bool HasUplink(const NetworkPlan& plan) const;
  StatusOr<Namespace> EnsureSwitch(const NetworkPlan& plan);
  StatusOr<Namespace> EnsureRouter(const NetworkPlan& plan, const Namespace& switch_namespace);
  StatusOr<std::set<uint16_t>> ApplyUplink(const NetworkPlan& plan, const Namespace& router);
  Status LoadRouterTables(const NetworkPlan& plan, const Namespace& router,
                          const std::optional<IpAddress>& outer);
  Status AnnounceIfDue(const NetworkPlan& plan, const Namespace& router);
  Status RemoveRouter();
  Status RemoveSupersededRouter(const NetworkPlan& plan, const Namespace& switch_namespace);

  const NetworkId id_;
  const Settings& settings_;
  Edge& edge_;
  Overlay& overlay_;
  const Path dir_;
  Dnsmasq dnsmasq_;
  std::vector<nft::Table> switch_tables_;
  std::vector<nft::Table> router_tables_;
  std::optional<NatPlan> settled_nat_;  // Since the router's stale flows were last forgotten.
  std::vector<FloatingIpPlan> announced_;
  std::chrono::steady_clock::time_point next_announcement_;
};

// May be called at any time, on any thread.
StatusOr<Observed> ObserveNetwork(const Settings& settings, NetworkId id);

// Adds the traffic that a router's table has counted. `epoch` stands for the router's namespace.
void NoteCounters(const nft::ListedTable& table, const std::string& epoch, Observed& observed);

}  // namespace tutti::net
