// The errands under way, and the requests that wait for them. It is all in memory: after a restart the
// reconciler starts again whatever the records say is not done.
//
// Each node has at most one errand at a time, on a thread of its own. So a dead BMC holds up nothing but its
// own node, however many are dead; the framework's jobs would share a few threads with every download.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "base/thread_pool.h"
#include "cloud/metal/live_bmcs.h"
#include "reconcile/metal/errand.h"

namespace tutti::reconcile {

enum class Purpose { kPoll, kSetUp, kAction, kInspectionBoot, kInspectionOff };

struct FinishedErrand {
  Purpose purpose = Purpose::kPoll;
  Errand errand;
  v1::Node node;  // As it was when the errand began, without secrets.
  ErrandResult result;
};

// Thread-safe.
class BmcLines final : public metal::LiveBmcs {
 public:
  // `wake` asks for a pass of a node.
  BmcLines(core::Cloud& cloud, bmc::Connector& connector, Duration poll_interval,
           std::function<void(const core::Key&)> wake);
  ~BmcLines() override;

  void Probe(const v1::NodeSpec& spec, std::function<void(const StatusOr<metal::Reading>&)> done) override;
  void Refresh(const v1::Node& node, NodeCallback done) override;
  void AwaitAction(const v1::Node& node, NodeCallback done) override;

  // Does nothing while the node has an errand, running or uncollected. Its end wakes the node.
  Status Start(core::Reader& reader, const v1::Node& node, Purpose purpose, const Errand& errand);
  bool IsBusy(const v1::Node& node);

  // The errand that has ended, if there is one to record. It stays until Collected, so a failed write repeats
  // nothing. One that no longer fits the node is cancelled and dropped.
  std::optional<FinishedErrand> Finished(const v1::Node& node);
  // `node` is as the record now has it.
  void Collected(const v1::Node& node);

  // Zero or less when it is time to read the power again.
  Duration UntilPoll(const v1::Node& node);
  // How long ago the button was pressed for the node's latest action, if it was.
  std::optional<Duration> SinceButton(const v1::Node& node);

  // Answers those who wait for an action that this state of the node decides.
  void Announce(const v1::Node& node);
  // Cancels its errand, and fails those who wait.
  void Forget(const v1::Node& node);
  void Stop();

 private:
  using Instant = std::chrono::steady_clock::time_point;

  struct Trip {
    FinishedErrand work;
    CancelToken cancel;
    bool ended = false;
    std::vector<NodeCallback> readers;
  };

  struct Line {
    std::shared_ptr<Trip> trip;
    std::vector<NodeCallback> readers;              // For the next trip.
    std::multimap<int64_t, NodeCallback> watchers;  // By action count.
    Instant next_poll;
    int misses = 0;
    int64_t button_action = 0;
    Instant button_time;
  };

  Line& LineOf(const v1::Node& node);  // Needs mutex_.
  Duration PauseAfter(const Line& line) const;
  void WakeOrForget(const v1::Node& node);

  core::Cloud& cloud_;
  bmc::Connector& connector_;
  const Duration poll_interval_;
  const std::function<void(const core::Key&)> wake_;
  const CancelToken stopping_;
  std::mutex mutex_;                   // Guards lines_ and each trip.
  std::map<std::string, Line> lines_;  // By uid.
  ThreadPool threads_;
};

}  // namespace tutti::reconcile
