#include "reconcile/framework/visit.h"

#include "base/log.h"
#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/deletion.h"
#include "cloud/core/operations.h"
#include "cloud/core/timestamps.h"

namespace tutti::reconcile {
namespace {

using NextPass = std::optional<Duration>;

// A wait is looked at this often even if nothing wakes it.
constexpr Duration kLongestWait = 10s;
// An operation whose deadline passed while the daemon was away gets this long to finish after all.
constexpr Duration kGraceAfterStart = 30s;
// An operation that begins further in the future has seen the clock set back. Less may be another host's
// clock.
constexpr Duration kClockSlack = 1min;

class Visitor final : public Pass {
 public:
  Visitor(const PassContext& context, AnyReconciler* reconciler, core::Resource resource, PassMemory& memory)
      : context_(context),
        resource_(std::move(resource)),
        key_(resource_.key()),
        status_(resource_.status()),
        external_(status_.host().empty() && resource_.kind().rules.reconciled),
        reconciler_(external_ ? nullptr : reconciler),
        memory_(memory),
        reader_(context.cloud, core::Caller::System()) {}

  NextPass Run() {
    const v1::Metadata& metadata = resource_.metadata();
    const bool cancelled = core::IsUnsteady(status_.phase()) && status_.operation().cancel_requested();
    if (memory_.generation != metadata.generation() || memory_.uid != metadata.uid() ||
        memory_.cancelled != cancelled) {
      memory_ = {.generation = metadata.generation(), .uid = metadata.uid(), .cancelled = cancelled};
    }
    // A failing pass wakes itself with its own status write; only a new request cuts the back-off short.
    if (const auto left = memory_.retry_at - std::chrono::steady_clock::now(); left > 0s) return left;
    if (cancelled) memory_.failure = Cancelled("the {} was cancelled", status_.operation().verb());

    const StatusOr<NextPass> next = Advance();
    if (!next.ok()) return BackOff(next.status());
    memory_.errors = 0;
    return *next;
  }

  const core::Key& key() const override { return key_; }
  core::Reader& reader() override { return reader_; }
  const core::PrivatePart& private_part() const override { return resource_.private_part; }
  void Log(std::string message) override { log_.push_back(std::move(message)); }
  std::function<void()> Waker() override { return context_.waker(key_); }

  Status Step(std::string_view name) override {
    const auto& on_step = context_.settings.on_step;
    return on_step ? on_step(fmt::format("{}/{}", key_.kind, name)) : OkStatus();
  }

  std::optional<StatusOr<std::string>> RunJob(const std::string& name, Job job) override {
    return context_.jobs.Run(key_, name, std::move(job));
  }

 private:
  StatusOr<NextPass> Advance() {
    const Duration early = core::FromTimestamp(status_.operation().start_time()) - reader_.now();
    if (core::IsUnsteady(status_.phase()) && early > kClockSlack) return FollowClockBack(early);
    if (resource_.deleting()) return Delete();
    if (!memory_.failure.ok()) return Abandon();
    if (reconciler_ == nullptr)
      return core::IsUnsteady(status_.phase()) ? Await(Outcome::Wait(status_.reason())) : NextPass();
    if (status_.phase() == v1::FAILED && !reconciler_->heals()) {
      ASSIGN_OR_RETURN(const Outcome outcome, reconciler_->AbandonAny(*this, resource_));
      return outcome.again_in;
    }
    const StatusOr<Outcome> outcome = reconciler_->ReconcileAny(*this, resource_);
    // Giving up could undo parts of a resource that only waits for a neighbour's record to be restored.
    const bool patient =
        absl::IsDataLoss(outcome.status()) && status_.operation().verb() == core::kRepairVerb;
    if (!outcome.ok() && Overdue() && !patient) return Fail(OutOfTime(MessageOf(outcome.status())));
    RETURN_IF_ERROR(outcome);
    if (outcome->type == Outcome::Type::kFailed) return Fail(outcome->cause);
    if (outcome->type == Outcome::Type::kWait) return Await(*outcome);
    if (status_.phase() != v1::READY) {
      RETURN_IF_ERROR(Step("done"));
      RETURN_IF_ERROR(End(OkStatus()));
    }
    return outcome->again_in;
  }

  // Or the deadline, and an operator's lease, would be late by the length of the jump.
  StatusOr<NextPass> FollowClockBack(Duration jump) {
    RETURN_IF_ERROR(WriteStatus([&](const core::Transaction& txn, core::Resource& resource, bool current) {
      records::CommonStatus status = resource.status();
      v1::Operation& operation = *status.mutable_operation();
      const Time start = core::FromTimestamp(operation.start_time());
      if (!current || start != core::FromTimestamp(status_.operation().start_time())) return;
      const auto move_back = [&](google::protobuf::Timestamp& time) {
        time = core::ToTimestamp(core::FromTimestamp(time) - jump);
      };
      if (core::FromTimestamp(operation.lease().expire_time()) > start)
        move_back(*operation.mutable_lease()->mutable_expire_time());
      move_back(*operation.mutable_start_time());
      move_back(*operation.mutable_deadline());
      core::AppendLog(operation, txn.now(), "the clock was set back, and the deadline with it");
      resource.set_status(status);
    }));
    return 0s;
  }

  StatusOr<NextPass> Await(const Outcome& wait) {
    if (!core::IsUnsteady(status_.phase())) return wait.again_in;
    if (Overdue() && !resource_.deleting() && memory_.failure.ok()) {
      return Fail(OutOfTime(external_ ? "its outside operator has not completed it" : wait.reason));
    }
    RETURN_IF_ERROR(Note(wait.reason));
    const Duration left = FromDeadline();
    return std::min({wait.again_in.value_or(kLongestWait), kLongestWait, left > 0s ? left + 1ms : 1s});
  }

  StatusOr<NextPass> Fail(const Status& cause) {
    memory_.failure = cause.ok() ? Internal("it failed") : cause;
    return Abandon();
  }

  StatusOr<NextPass> Abandon() {
    if (!context_.jobs.Cancel(key_)) return Await(Outcome::Wait("stopping its work"));
    if (reconciler_ != nullptr) {
      // As it is now: Reconcile may have amended it earlier in this pass.
      ASSIGN_OR_RETURN(core::Resource current, reader_.GetAny(key_));
      if (current.metadata().generation() != memory_.generation) return 0s;
      resource_ = std::move(current);
      ASSIGN_OR_RETURN(const Outcome outcome, reconciler_->AbandonAny(*this, resource_));
      RETURN_IF_ERROR(outcome.cause);
      if (outcome.type == Outcome::Type::kWait) return Await(outcome);
    }
    if (status_.phase() != v1::FAILED || status_.reason() != MessageOf(memory_.failure)) {
      LogWarning("{} failed: {}", key_.ToString(), MessageOf(memory_.failure));
      RETURN_IF_ERROR(End(memory_.failure));
    }
    memory_.failure = OkStatus();
    if (reconciler_ == nullptr || !reconciler_->heals()) return NextPass();
    return context_.settings.longest_backoff;
  }

  StatusOr<NextPass> Delete() {
    const auto step = [&](auto rule) {
      return Commit([&](core::Transaction& txn) { return rule(txn, key_); });
    };
    const auto wait_for = [&](const std::string& other) {
      // The end of a project's resources does not wake the project.
      return Await(Outcome::Wait("waiting for " + other, resource_.kind().global() ? 100ms : kLongestWait));
    };
    if (!resource_.record.cleaned()) {
      const bool quiet = context_.jobs.Cancel(key_);
      ASSIGN_OR_RETURN(const core::DeletionProgress way, step(core::ClearTheWay));
      if (way.more) return 0s;
      if (!way.waiting_for.empty()) return wait_for(way.waiting_for + " to let go of it");
      if (!quiet) return wait_for("its work to stop");
      // An operator that never answers must not keep the record for ever.
      if (external_ && !status_.operation().has_end_time() && !Overdue())
        return wait_for("its outside operator");
      if (reconciler_ != nullptr) {
        ASSIGN_OR_RETURN(const Outcome outcome, reconciler_->RemoveAny(*this, resource_));
        RETURN_IF_ERROR(outcome.cause);
        if (outcome.type == Outcome::Type::kWait) return Await(outcome);
        RETURN_IF_ERROR(Step("removed"));
      }
    }
    ASSIGN_OR_RETURN(const core::DeletionProgress end, step(core::FinishDeletion));
    if (!end.waiting_for.empty()) return wait_for(end.waiting_for + " to be deleted");
    context_.cloud.changes().ClearProgress(key_);
    return NextPass();
  }

  NextPass BackOff(const Status& error) {
    const RunnerSettings& settings = context_.settings;
    const Duration delay =
        std::min(settings.first_backoff * (1 << std::min(memory_.errors++, 16)), settings.longest_backoff);
    memory_.retry_at = std::chrono::steady_clock::now() + delay;
    LogWarning("{}: {}; trying again in {}", key_.ToString(), MessageOf(error), FormatDuration(delay));
    LogIfError(Note(MessageOf(error)), "recording that");
    return delay;
  }

  Duration FromDeadline() const {
    return core::FromTimestamp(status_.operation().deadline()) - context_.cloud.clock().Now();
  }

  bool Overdue() const {
    const bool inherited = core::FromTimestamp(status_.operation().start_time()) < context_.start_time;
    const bool in_grace =
        inherited && std::chrono::steady_clock::now() - context_.steady_start_time < kGraceAfterStart;
    return core::IsUnsteady(status_.phase()) && FromDeadline() < 0s && !in_grace;
  }

  Status OutOfTime(std::string_view last_reason) const {
    const v1::Operation& operation = status_.operation();
    const Duration allowed =
        core::FromTimestamp(operation.deadline()) - core::FromTimestamp(operation.start_time());
    return DeadlineExceeded("the {} did not finish within {}{}{}", operation.verb(), FormatDuration(allowed),
                            last_reason.empty() ? "" : ": ", last_reason);
  }

  // Edits the status with the pending log lines added. A READY resource first gets an operation to carry
  // them.
  Status WriteStatus(
      const std::function<void(const core::Transaction&, core::Resource&, bool current)>& edit) {
    return Commit([&](core::Transaction& txn) {
      return txn
          .AmendAny(key_,
                    [&](core::Resource& resource) {
                      if (resource.metadata().uid() != memory_.uid) return OkStatus();
                      const bool current = resource.metadata().generation() == memory_.generation;
                      if (current && status_.phase() == v1::READY && resource.status().phase() == v1::READY) {
                        core::StartOperation(txn, resource, v1::UPDATING, {core::kRepairVerb});
                      }
                      records::CommonStatus status = resource.status();
                      for (const std::string& line : log_)
                        core::AppendLog(*status.mutable_operation(), txn.now(), line);
                      if (current) resource.set_status(status);
                      edit(txn, resource, current);
                      return OkStatus();
                    })
          .status();
    });
  }

  // Shows why the operation is not done yet.
  Status Note(const std::string& reason) {
    const std::string shown = Abbreviate(reason, 1000);
    // Lines that the log has already are dropped, or a pass that repeats them would wake itself for ever.
    std::erase_if(log_, [&](const std::string& line) {
      return std::ranges::any_of(status_.operation().log(),
                                 [&](const auto& entry) { return entry.message() == Printable(line); });
    });
    // A failed resource keeps its cause.
    if (status_.phase() == v1::FAILED || (shown == status_.reason() && log_.empty())) return OkStatus();
    return WriteStatus([&](const core::Transaction& txn, core::Resource& resource, bool current) {
      records::CommonStatus status = resource.status();
      if (!current || !core::IsUnsteady(status.phase())) return;
      if (!shown.empty() && shown != status.reason())
        core::AppendLog(*status.mutable_operation(), txn.now(), shown);
      status.set_reason(shown);
      resource.set_status(status);
    });
  }

  Status End(const Status& result) {
    return WriteStatus([&](const core::Transaction& txn, core::Resource& resource, bool /*current*/) {
      core::EndOperation(resource, txn.now(), memory_.generation, result);
    });
  }

  const PassContext& context_;
  core::Resource resource_;
  const core::Key key_;
  const records::CommonStatus status_;
  const bool external_;
  AnyReconciler* const reconciler_;
  PassMemory& memory_;
  core::Reader reader_;
  std::vector<std::string> log_;
};

}  // namespace

std::optional<Duration> Visit(const PassContext& context, AnyReconciler* reconciler, core::Resource resource,
                              PassMemory& memory) {
  return Visitor(context, reconciler, std::move(resource), memory).Run();
}

}  // namespace tutti::reconcile
