// The one writer of networks' rules and leases on this host.
//
// A port, a security group, a floating IP or a forward has no presence of its own on the host: it is a part
// of its network's plan. So each of their reconcilers asks for that whole plan to be read and applied, under
// the network's lock. Whoever comes first does the work for all the changes committed so far.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "cloud/core/cloud.h"
#include "cloud/network/policy.h"
#include "drivers/net/driver.h"
#include "tutti/v1/network.pb.h"

namespace tutti::reconcile {

// How often a provisioning network is looked at while one of its machines is expected to boot.
inline constexpr Duration kBootWatchInterval = 2s;

// Thread-safe.
class NetworkWriter {
 public:
  // Nothing, for a network that has gone, is going, or is not this host's to make.
  using Result = StatusOr<std::optional<net::Applied>>;

  // `wake` asks for a pass of a resource, from any thread.
  NetworkWriter(net::Driver& driver, const network::Policy& policy, Duration check_interval,
                std::function<void(const core::Key&)> wake)
      : driver_(driver), policy_(policy), check_interval_(check_interval), wake_(std::move(wake)) {}

  // Makes the host match the records as they are now. Reads the counters too, if that is due.
  Result Apply(core::Reader& reader, const core::Key& network);
  // The result of the last Apply, for a resource that has not changed since. Applies if there is none.
  Result Recall(core::Reader& reader, const core::Key& network);
  Status Remove(const v1::Network& network);
  StatusOr<std::vector<std::string>> FindMissing(core::Reader& reader, const core::Key& network);

  net::Driver& driver() { return driver_; }
  const network::Policy& policy() const { return policy_; }
  Duration check_interval() const { return check_interval_; }

 private:
  enum class Metered { kFloatingIp, kPort };

  struct Slot {
    std::mutex mutex;  // Guards the rest, and the driver's work on the network.
    std::optional<net::Applied> applied;
    // What has counters. Unknown before the first Apply.
    std::optional<std::set<std::pair<Metered, int64_t>>> metered;
    std::chrono::steady_clock::time_point next_observation;
  };

  std::shared_ptr<Slot> SlotOf(net::NetworkId id);
  Result ApplyOrRecall(core::Reader& reader, const core::Key& key, bool recall);
  Status ObserveIfDue(core::Reader& reader, const core::Key& key, const net::NetworkPlan& plan, Slot& slot);
  Status WakeForwards(core::Reader& reader, const core::Key& network);

  net::Driver& driver_;
  const network::Policy& policy_;
  const Duration check_interval_;
  const std::function<void(const core::Key&)> wake_;
  std::mutex mutex_;  // Guards the map.
  std::map<net::NetworkId, std::shared_ptr<Slot>> slots_;
};

}  // namespace tutti::reconcile
