// The edge is where routers meet the outside: the host's own namespace under `--uplink nat`, and one of ours,
// on the operator's bridge, under `--uplink bridge:IFACE`. Either way it has a link to each router, routes
// floating IPs and forwarded ports there, and translates the rest to its own address.
//
// This class makes every change to the host's namespace but those of wire.h and overlay.h. The host has our
// tables exactly while it has our links, and gets the tables first. The kernel is the only record: a route to
// a router's outer address is also the claim on that address, against other daemons too.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "drivers/net/links.h"
#include "drivers/net/nft.h"
#include "drivers/net/plan.h"
#include "drivers/net/rules.h"
#include "drivers/net/settings.h"

namespace tutti::net {

// Reads the map kForwardsMap as nft lists it.
StatusOr<ServiceRoutes> ParseForwards(const nft::ListedTable::Elements& elements);

// Thread-safe.
class Edge {
 public:
  explicit Edge(const Settings& settings) : settings_(settings) {}

  // Picks up what an earlier daemon left, unless that had another uplink. Call it first.
  Status Adopt();

  // Links a router to the edge, and returns its outer address. The router's end is left to the caller.
  StatusOr<IpAddress> ConnectRouter(const NetworkPlan& plan, const Namespace& router);
  // Sends a router its floating IPs and forwarded ports. Returns the ports that other programs have.
  StatusOr<std::set<uint16_t>> Publish(const NetworkPlan& plan, const IpAddress& outer);
  // Tells the uplink's LAN that the published floating IPs are here, which takes them from any other host.
  Status Announce(const NetworkPlan& plan);
  // Links an external network's switch to the host's bridge, and returns that bridge's MTU.
  StatusOr<int> ConnectSwitch(const NetworkPlan& plan, const Namespace& switch_namespace);
  Status Disconnect(NetworkId network);

  // Puts our tables back if something has removed them, as reloading the host's firewall does.
  Status RestoreTables();
  StatusOr<bool> HasTables();
  StatusOr<std::set<NetworkId>> ConnectedNetworks();

 private:
  // These need the mutex.
  bool on_bridge() const { return settings_.uplink.mode == Uplink::Mode::kBridge; }
  StatusOr<std::optional<Namespace>> FindRoutingNamespace() const;
  StatusOr<Namespace> EnsureRoutingNamespace();
  Status LoadHostTables();
  Status LoadRoutingTables(const Namespace& routing);
  Status AdoptForwards();
  StatusOr<std::set<uint16_t>> SetForwards(const Namespace& routing, const IpAddress& outer,
                                           const std::set<Service>& wanted);
  Status Unplug(const Namespace& where, NetworkId network);
  Status RemoveUnusedParts();

  const Settings& settings_;
  std::mutex mutex_;  // Guards everything below, and what the edge has in the kernel.
  ServiceRoutes forwards_;
  std::map<Service, Fd> held_ports_;
  // The services of each router since its stale flows were last forgotten.
  std::map<IpAddress, std::set<Service>> settled_;
  // The tables as we loaded them. Empty if there are none.
  std::vector<nft::Table> host_tables_;
  std::vector<nft::Table> routing_tables_;
};

}  // namespace tutti::net
