#include "reconcile/framework/runner.h"

#include <thread>

#include "base/log.h"
#include "cloud/core/layout.h"
#include "reconcile/framework/interest.h"
#include "reconcile/framework/scheduler.h"
#include "reconcile/framework/store_audit.h"

namespace tutti::reconcile {

struct Runner::State {
  State(core::Cloud& cloud, EventLoop& loop, RunnerSettings given)
      : cloud(cloud),
        settings(std::move(given)),
        scheduler(std::make_shared<Scheduler>(loop, std::bind_front(&State::RunPass, this))),
        jobs(cloud.changes(), [this](const core::Key& key) { scheduler->Wake(key); }),
        context{cloud, settings, jobs, [this](const core::Key& key) { return scheduler->Waker(key); }} {}

  std::optional<Duration> RunPass(const core::Key& key, bool changed, PassMemory& memory) {
    core::Reader reader(cloud, core::Caller::System());
    StatusOr<std::optional<core::Resource>> loaded = reader.Load(key);
    if (!loaded.ok()) {
      LogIfError(loaded.status(), "reading a resource");
      return absl::IsDataLoss(loaded.status()) ? std::nullopt : std::optional(settings.longest_backoff);
    }
    std::optional<core::Resource>& resource = *loaded;
    if (changed)
      LogIfError(WakeNeighbours(reader, key, resource), "waking the neighbours of " + key.ToString());
    if (!resource) {
      memory = {};
      interest.Forget(key);
      return std::nullopt;
    }
    // A resource that is on no host is looked after by every daemon, which is safe: it is all transactions.
    if (const std::string host = resource->status().host(); !host.empty() && host != cloud.host_name()) {
      jobs.Cancel(key);  // It may have been ours until now.
      interest.Forget(key);
      return std::nullopt;
    }
    if (settings.shares_store) interest.Keep(*resource);
    const auto reconciler = reconcilers.find(key.kind);
    return Visit(context, reconciler == reconcilers.end() ? nullptr : reconciler->second,
                 *std::move(resource), memory);
  }

  void Notice(const core::ChangeNotice& notice) {
    if (notice.progress_only) return;
    const bool followed = !notice.neighbour_only && followers.contains(notice.key.kind);
    if (!settings.shares_store || followed || interest.Concerns(notice))
      scheduler->Wake(notice.key, !notice.neighbour_only);
  }

  Status WakeNeighbours(core::Reader& reader, const core::Key& key,
                        const std::optional<core::Resource>& resource) {
    ASSIGN_OR_RETURN(std::vector<core::Key> neighbours, reader.HolderKeys(key));
    for (const std::string& link :
         (resource ? resource->record : records::Record::default_instance()).keys()) {
      if (auto linked = core::layout::LinkedTo(link)) neighbours.push_back(*std::move(linked));
    }
    for (auto [at, end] = followers.equal_range(key.kind); at != end; ++at) {
      ASSIGN_OR_RETURN(const std::vector<core::Key> more, at->second(reader, key));
      neighbours.insert(neighbours.end(), more.begin(), more.end());
    }
    for (const core::Key& neighbour : neighbours) scheduler->Wake(neighbour);
    return OkStatus();
  }

  v1::Diagnosis CheckOnce() {
    core::Reader reader(cloud, core::Caller::System());
    core::Findings findings;
    for (const Check& check : checks) {
      if (const Status ran = check(reader, findings); !ran.ok())
        findings.Problem("doctor", "a check failed: " + MessageOf(ran));
    }
    return WithSafeCures(findings.diagnosis());
  }

  core::Cloud& cloud;
  const RunnerSettings settings;
  std::map<std::string, AnyReconciler*> reconcilers;
  std::multimap<std::string, Targets> followers;
  std::vector<Check> checks;
  Interest interest{cloud};
  const std::shared_ptr<Scheduler> scheduler;
  Jobs jobs;
  PassContext context;
  core::Changes::Subscription subscription;
};

Runner::Runner(core::Cloud& cloud, EventLoop& loop, RunnerSettings settings)
    : state_(std::make_unique<State>(cloud, loop, std::move(settings))) {
  AddCheck(AuditStore);
}

Runner::~Runner() { Stop(); }

void Runner::AddAny(const std::string& kind, AnyReconciler& reconciler) {
  state_->reconcilers[kind] = &reconciler;
  AddCheck(std::bind_front(&AnyReconciler::Audit, &reconciler));
}

void Runner::WakeOnChangeAny(const std::string& kind, Targets targets) {
  state_->followers.emplace(kind, std::move(targets));
}

void Runner::AddCheck(Check check) { state_->checks.push_back(std::move(check)); }

Status Runner::Start() {
  state_->context.start_time = state_->cloud.clock().Now();
  state_->context.steady_start_time = std::chrono::steady_clock::now();
  Scheduler& scheduler = *state_->scheduler;
  scheduler.Start();
  state_->subscription = state_->cloud.changes().Subscribe(std::bind_front(&State::Notice, state_.get()));
  core::Reader reader(state_->cloud, core::Caller::System());
  return ForEachRecord(reader,
                       [&](const core::Key& key, const std::string& /*stored*/) { scheduler.Wake(key); });
}

void Runner::Stop() {
  state_->subscription.reset();
  // Passes first, so that none takes a job's cancellation for its result.
  state_->scheduler->Stop();
  state_->jobs.Stop();
}

void Runner::Wake(const core::Key& key) { state_->scheduler->Wake(key); }

Status Runner::Step(const std::string& step) const {
  return state_->settings.on_step ? state_->settings.on_step(step) : OkStatus();
}

v1::Diagnosis Runner::Diagnose() {
  // The store and the host cannot be read at one instant, so work in passing can look like a problem.
  v1::Diagnosis diagnosis = state_->CheckOnce();
  for (Duration pause = 200ms; !diagnosis.healthy() && pause < 2s; pause *= 2) {
    std::this_thread::sleep_for(pause);
    diagnosis = state_->CheckOnce();
  }
  return diagnosis;
}

}  // namespace tutti::reconcile
