#include "reconcile/metal/bmc_lines.h"

#include "cloud/core/cloud.h"
#include "cloud/metal/power.h"

namespace tutti::reconcile {
namespace {

// Threads start only when they are needed, and a healthy BMC needs one for a fraction of a second.
constexpr size_t kMostErrands = 4096;
constexpr Duration kShutdownPoll = 1s;

bool IsOutdated(const FinishedErrand& work, const v1::Node& node) {
  const v1::NodeSpec& then = work.node.spec();
  const bool replaced =
      then.action_count() != node.spec().action_count() || metal::ActionOutcome(node).has_value();
  return then.bmc() != node.spec().bmc() || (work.purpose == Purpose::kAction && replaced);
}

}  // namespace

BmcLines::BmcLines(core::Cloud& cloud, bmc::Connector& connector, Duration poll_interval,
                   std::function<void(const core::Key&)> wake)
    : cloud_(cloud),
      connector_(connector),
      poll_interval_(poll_interval),
      wake_(std::move(wake)),
      threads_("bmc", kMostErrands) {}

BmcLines::~BmcLines() { Stop(); }

BmcLines::Line& BmcLines::LineOf(const v1::Node& node) {
  const auto [at, is_new] = lines_.try_emplace(node.metadata().uid());
  // Spread out, so that a restart does not call every BMC at once.
  const auto hundredths = static_cast<int64_t>(std::hash<std::string>()(at->first) % 100);
  if (is_new) at->second.next_poll = std::chrono::steady_clock::now() + poll_interval_ * hundredths / 100;
  return at->second;
}

void BmcLines::Probe(const v1::NodeSpec& spec, std::function<void(const StatusOr<metal::Reading>&)> done) {
  v1::Node node;
  *node.mutable_spec() = spec;
  threads_.Post([this, node = std::move(node), done = std::move(done)] {
    const ErrandResult result = RunErrand(connector_, node, {.survey = true}, stopping_);
    result.status.ok() && result.reading ? done(*result.reading) : done(result.status);
  });
}

void BmcLines::Refresh(const v1::Node& node, NodeCallback done) {
  {
    const std::lock_guard lock(mutex_);
    LineOf(node).readers.push_back(std::move(done));
  }
  WakeOrForget(node);
}

void BmcLines::AwaitAction(const v1::Node& node, NodeCallback done) {
  {
    const std::lock_guard lock(mutex_);
    LineOf(node).watchers.emplace(node.spec().action_count(), std::move(done));
  }
  WakeOrForget(node);
}

// A node that is deleted may have had its last pass.
void BmcLines::WakeOrForget(const v1::Node& node) {
  const StatusOr<v1::Node> present =
      core::Reader(cloud_, core::Caller::System()).Get<v1::Node>(core::KeyOf(node));
  const bool gone = present.ok()
                        ? core::IsDeleting(*present) || present->metadata().uid() != node.metadata().uid()
                        : absl::IsNotFound(present.status());
  gone ? Forget(node) : wake_(core::KeyOf(node));
}

Status BmcLines::Start(core::Reader& reader, const v1::Node& node, Purpose purpose, const Errand& errand) {
  if (IsBusy(node)) return OkStatus();
  ASSIGN_OR_RETURN(v1::Node unsealed, reader.GetWithSecrets<v1::Node>(core::KeyOf(node)));
  // Another pass follows a change, and decides anew.
  if (unsealed.metadata().generation() != node.metadata().generation()) return OkStatus();
  auto trip = std::make_shared<Trip>();
  trip->work = {purpose, errand, node};
  const std::lock_guard lock(mutex_);
  Line& line = LineOf(node);
  trip->readers.swap(line.readers);
  line.trip = trip;
  threads_.Post([this, trip, errand, unsealed = std::move(unsealed)] {
    ErrandResult result = RunErrand(connector_, unsealed, errand, trip->cancel);
    {
      const std::lock_guard ending(mutex_);
      trip->work.result = std::move(result);
      trip->ended = true;
    }
    wake_(core::KeyOf(unsealed));
  });
  return OkStatus();
}

bool BmcLines::IsBusy(const v1::Node& node) {
  const std::lock_guard lock(mutex_);
  return LineOf(node).trip != nullptr;
}

std::optional<FinishedErrand> BmcLines::Finished(const v1::Node& node) {
  const std::lock_guard lock(mutex_);
  Line& line = LineOf(node);
  const std::shared_ptr<Trip> trip = line.trip;
  if (!trip) return std::nullopt;
  const FinishedErrand& work = trip->work;
  if (IsOutdated(work, node)) trip->cancel.Cancel();
  if (!trip->ended) return std::nullopt;
  // One lost datagram should not make a node's state unknown, so a poll gets a second try.
  const bool first_miss = work.purpose == Purpose::kPoll && absl::IsUnavailable(work.result.status) &&
                          line.misses == 0 && trip->readers.empty();
  if (!trip->cancel.cancelled() && !first_miss) return work;
  if (first_miss) line.misses = 1;
  std::ranges::move(trip->readers, std::back_inserter(line.readers));
  line.next_poll = {};
  line.trip.reset();
  return std::nullopt;
}

Duration BmcLines::PauseAfter(const Line& line) const {
  const ErrandResult& result = line.trip->work.result;
  if (result.reading) return poll_interval_;
  // Many BMCs lock an account after a few wrong passwords in a row.
  return poll_interval_ * (absl::IsUnavailable(result.status) ? std::min(line.misses, 3) : 30);
}

void BmcLines::Collected(const v1::Node& node) {
  std::shared_ptr<Trip> trip;
  {
    const std::lock_guard lock(mutex_);
    Line& line = LineOf(node);
    if (!line.trip) return;
    const FinishedErrand& work = line.trip->work;
    const Instant now = std::chrono::steady_clock::now();
    line.misses = work.result.reading ? 0 : line.misses + 1;
    if (work.errand.action == v1::Node::SHUT_DOWN && work.result.status.ok()) {
      line.button_action = work.node.spec().action_count();
      line.button_time = now;
    }
    const bool shutting_down =
        line.button_action == node.spec().action_count() && !metal::ActionOutcome(node);
    line.next_poll = now + (shutting_down ? std::min(kShutdownPoll, poll_interval_) : PauseAfter(line));
    trip.swap(line.trip);
  }
  const ErrandResult& result = trip->work.result;
  for (const NodeCallback& reader : trip->readers) result.reading ? reader(node) : reader(result.status);
}

Duration BmcLines::UntilPoll(const v1::Node& node) {
  const std::lock_guard lock(mutex_);
  const Line& line = LineOf(node);
  return line.readers.empty() ? line.next_poll - std::chrono::steady_clock::now() : 0s;
}

std::optional<Duration> BmcLines::SinceButton(const v1::Node& node) {
  const std::lock_guard lock(mutex_);
  const Line& line = LineOf(node);
  if (line.button_action != node.spec().action_count()) return std::nullopt;
  return std::chrono::steady_clock::now() - line.button_time;
}

void BmcLines::Announce(const v1::Node& node) {
  std::vector<std::pair<NodeCallback, Status>> answers;
  {
    const std::lock_guard lock(mutex_);
    Line& line = LineOf(node);
    for (auto at = line.watchers.begin(); at != line.watchers.end();) {
      const int64_t count = at->first;
      std::optional<Status> outcome;
      if (count < node.spec().action_count()) outcome = Aborted("a later request took its place");
      if (count == line.button_action) outcome = OkStatus();
      if (count == node.status().action_count()) {
        const std::string& error = node.status().action_error();
        outcome = error.empty() ? OkStatus() : Unavailable("{}", error);
      }
      if (outcome) answers.emplace_back(std::move(at->second), *outcome);
      at = outcome ? line.watchers.erase(at) : std::next(at);
    }
  }
  for (const auto& [watcher, outcome] : answers) outcome.ok() ? watcher(node) : watcher(outcome);
}

void BmcLines::Forget(const v1::Node& node) {
  std::vector<NodeCallback> waiting;
  {
    const std::lock_guard lock(mutex_);
    Line& line = LineOf(node);
    waiting.swap(line.readers);
    for (auto& [count, watcher] : line.watchers) waiting.push_back(std::move(watcher));
    if (line.trip) {
      line.trip->cancel.Cancel();
      std::ranges::move(std::exchange(line.trip->readers, {}), std::back_inserter(waiting));
    }
    lines_.erase(node.metadata().uid());
  }
  for (const NodeCallback& callback : waiting)
    callback(NotFound("node {} does not exist any more", node.metadata().name()));
}

void BmcLines::Stop() {
  stopping_.Cancel();
  std::map<std::string, Line> lines;
  {
    const std::lock_guard lock(mutex_);
    lines.swap(lines_);
  }
  for (const auto& [uid, line] : lines) {
    if (line.trip) line.trip->cancel.Cancel();
  }
  threads_.Stop();
}

}  // namespace tutti::reconcile
