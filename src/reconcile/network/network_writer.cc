#include "reconcile/network/network_writer.h"

#include <algorithm>

#include "base/log.h"
#include "cloud/network/edge.h"
#include "reconcile/network/observations.h"
#include "reconcile/network/planner.h"

namespace tutti::reconcile {
namespace {

StatusOr<std::optional<v1::Network>> FindOwnNetwork(core::Reader& reader, const core::Key& key) {
  ASSIGN_OR_RETURN(std::optional<v1::Network> network, reader.Find<v1::Network>(key));
  if (network && (core::IsDeleting(*network) || network->status().host() != reader.cloud().host_name()))
    network.reset();
  return network;
}

}  // namespace

NetworkWriter::Result NetworkWriter::Apply(core::Reader& reader, const core::Key& network) {
  return ApplyOrRecall(reader, network, false);
}

NetworkWriter::Result NetworkWriter::Recall(core::Reader& reader, const core::Key& network) {
  return ApplyOrRecall(reader, network, true);
}

NetworkWriter::Result NetworkWriter::ApplyOrRecall(core::Reader& reader, const core::Key& key, bool recall) {
  ASSIGN_OR_RETURN(std::optional<v1::Network> network, FindOwnNetwork(reader, key));
  if (!network) return std::optional<net::Applied>();
  const net::NetworkId id = network->metadata().number();
  const std::shared_ptr<Slot> slot = SlotOf(id);
  const std::lock_guard lock(slot->mutex);
  if (recall && slot->applied) return slot->applied;
  // It may have changed, or been removed, while we waited.
  ASSIGN_OR_RETURN(network, FindOwnNetwork(reader, key));
  if (!network || network->metadata().number() != id) return std::optional<net::Applied>();

  ASSIGN_OR_RETURN(const net::NetworkPlan plan, PlanNetwork(reader, *network, policy_));
  // A full store must not keep a network from working.
  LogIfError(ObserveIfDue(reader, key, plan, *slot), "recording the traffic of " + key.ToString());
  const std::optional<net::Applied> before = std::exchange(slot->applied, std::nullopt);
  ASSIGN_OR_RETURN(slot->applied, driver_.Apply(plan, [wake = wake_, key] { wake(key); }));
  if (before && before->busy_ports != slot->applied->busy_ports) RETURN_IF_ERROR(WakeForwards(reader, key));
  return slot->applied;
}

Status NetworkWriter::ObserveIfDue(core::Reader& reader, const core::Key& key, const net::NetworkPlan& plan,
                                   Slot& slot) {
  std::set<std::pair<Metered, int64_t>> metered;
  for (const net::FloatingIpPlan& floating : plan.nat.floating_ips)
    metered.emplace(Metered::kFloatingIp, floating.id);
  if (plan.provisioning || (policy_.has_uplink && !plan.isolated && !plan.external())) {
    for (const net::PortPlan& port : plan.ports) metered.emplace(Metered::kPort, port.id);
  }
  const bool counters_may_go = !slot.metered || !std::ranges::includes(metered, *slot.metered);
  const auto now = std::chrono::steady_clock::now();
  const bool due = now >= slot.next_observation && (plan.external() || !metered.empty());
  slot.metered = metered;
  if (!counters_may_go && !due) return OkStatus();
  slot.next_observation =
      now + (plan.provisioning ? std::min(check_interval_, kBootWatchInterval) : check_interval_);
  ASSIGN_OR_RETURN(const net::Observed observed, driver_.Observe(plan.id));
  return RecordObservations(reader, key, observed);
}

Status NetworkWriter::WakeForwards(core::Reader& reader, const core::Key& network) {
  ASSIGN_OR_RETURN(const std::vector<core::Key> forwards, network::ForwardsInto(reader, network));
  std::ranges::for_each(forwards, wake_);
  return OkStatus();
}

Status NetworkWriter::Remove(const v1::Network& network) {
  const net::NetworkId id = network.metadata().number();
  const std::shared_ptr<Slot> slot = SlotOf(id);
  const std::lock_guard lock(slot->mutex);
  RETURN_IF_ERROR(driver_.Remove(id));
  const std::lock_guard map_lock(mutex_);
  slots_.erase(id);
  return OkStatus();
}

StatusOr<std::vector<std::string>> NetworkWriter::FindMissing(core::Reader& reader,
                                                              const core::Key& network) {
  ASSIGN_OR_RETURN(const std::optional<v1::Network> found, FindOwnNetwork(reader, network));
  if (!found) return std::vector<std::string>();
  ASSIGN_OR_RETURN(const net::NetworkPlan plan, PlanNetwork(reader, *found, policy_));
  const std::shared_ptr<Slot> slot = SlotOf(plan.id);
  const std::lock_guard lock(slot->mutex);
  return driver_.FindMissing(plan);
}

std::shared_ptr<NetworkWriter::Slot> NetworkWriter::SlotOf(net::NetworkId id) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Slot>& slot = slots_[id];
  if (!slot) slot = std::make_shared<Slot>();
  return slot;
}

}  // namespace tutti::reconcile
