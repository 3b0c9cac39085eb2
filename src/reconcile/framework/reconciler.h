// A reconciler makes the host match one kind's stored intent. It is plain blocking code that is given the
// stored resource afresh on every pass and can repeat any step, so recovery after a crash is the everyday
// path: every resource gets a pass when the daemon starts. One resource has one pass at a time.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/cancel.h"
#include "cloud/core/cloud.h"
#include "cloud/core/findings.h"
#include "cloud/core/operations.h"

namespace tutti::reconcile {

// How a pass ended. An error Status in its place is retried with back-off until the operation's deadline;
// on a resource that was READY it first starts an operation "repair".
struct Outcome {
  enum class Type { kDone, kWait, kFailed };

  // The host matches. The framework ends the operation, if there is one, and the resource is READY.
  static Outcome Done(std::optional<Duration> again_in = {}) { return {Type::kDone, {}, {}, again_in}; }
  // Something else must happen first, and will wake the resource. `reason` is shown during an operation.
  static Outcome Wait(std::string reason, std::optional<Duration> again_in = {}) {
    return {Type::kWait, std::move(reason), {}, again_in};
  }
  // Trying again would not help. Abandon runs, and the resource is FAILED with this cause.
  static Outcome Failed(Status cause) { return {Type::kFailed, {}, std::move(cause), {}}; }

  Type type;
  std::string reason;
  Status cause;
  std::optional<Duration> again_in;
};

// Whether an operation is under way that is not merely the framework's own repair.
template <class R>
bool IsRequested(const R& resource) {
  return core::IsUnsteady(resource.status().phase()) &&
         resource.status().operation().verb() != core::kRepairVerb;
}

// A rule's own refusal, as against a fault of the store, which passes.
inline bool IsRefusal(const Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsFailedPrecondition(status) ||
         absl::IsInvalidArgument(status) || absl::IsNotFound(status) || absl::IsAlreadyExists(status);
}

// What long work is given. It runs on another pool, after the pass has returned: capture by value.
struct JobContext {
  CancelToken cancel;
  std::function<void(std::string_view stage, int64_t done_bytes, int64_t total_bytes)> report;
};

// Returns whatever the reconciler needs to go on, such as a serialised message.
using Job = std::function<StatusOr<std::string>(const JobContext&)>;

// One visit to one resource.
class Pass {
 public:
  virtual ~Pass() = default;

  virtual const core::Key& key() const = 0;
  // Reads with the system's rights.
  virtual core::Reader& reader() = 0;
  // As it was when the pass began.
  virtual const core::PrivatePart& private_part() const = 0;

  // Runs a rule with the system's rights, and waits until it is durable.
  template <class Body>
  auto Commit(Body rule) {
    return reader().cloud().Commit(core::Caller::System(), std::move(rule));
  }

  // Changes this resource's own status or private part. That is a change like any other: a new pass follows.
  template <class R>
  StatusOr<R> Amend(const std::function<Status(R&, core::PrivatePart&)>& edit) {
    return Commit([&](core::Transaction& txn) { return txn.Amend<R>(key(), edit); });
  }

  // Marks a point after or before an effect on the host. Tests kill the daemon here, or have it fail.
  virtual Status Step(std::string_view name) = 0;

  // Adds a line to the running operation's log when the pass ends, unless it is the last line already.
  virtual void Log(std::string message) = 0;

  // Starts the job of this name unless it is running, and returns nothing: answer with Wait. Its end wakes
  // the resource, and the next call takes its result. Jobs are cancelled, and have ended, before Remove or
  // Abandon runs. They do not survive the daemon: after a restart the call starts the job again.
  virtual std::optional<StatusOr<std::string>> RunJob(const std::string& name, Job job) = 0;

  // A function that asks for another pass, from any thread, at any later time.
  virtual std::function<void()> Waker() = 0;
};

class AnyReconciler {
 public:
  virtual ~AnyReconciler() = default;

  // For `tutti doctor`: checks the host's prerequisites, and compares this kind's records with the host.
  virtual Status Audit(core::Reader& /*reader*/, core::Findings& /*findings*/) { return OkStatus(); }

  // Whether Reconcile goes on being called while a resource is FAILED, and makes it READY once it succeeds:
  // for things that should heal by themselves. Otherwise a failed one waits for a new operation.
  virtual bool heals() const { return false; }

  virtual StatusOr<Outcome> ReconcileAny(Pass& pass, const core::Resource& resource) = 0;
  virtual StatusOr<Outcome> RemoveAny(Pass& pass, const core::Resource& resource) = 0;
  virtual StatusOr<Outcome> AbandonAny(Pass& pass, const core::Resource& resource) = 0;
};

// The methods run on several threads at once, for different resources.
template <class R>
class Reconciler : public AnyReconciler {
 public:
  using Kind = R;

  // Called during an operation, and whenever a READY resource is woken.
  virtual StatusOr<Outcome> Reconcile(Pass& pass, const R& resource) = 0;

  // Cleans the host, once nothing refers to the resource any more. It is tried until it is Done; then the
  // resource's references and claims are released, its children go, and the record is dropped.
  virtual StatusOr<Outcome> Remove(Pass& pass, const R& resource) = 0;

  // Undoes the partial work of an operation that failed, was cancelled or ran out of time. The resource is
  // marked FAILED only once this is Done. It is also what a FAILED resource gets whenever it is woken (unless
  // the reconciler heals), so it must be repeatable, and may look after what is still running.
  virtual StatusOr<Outcome> Abandon(Pass& /*pass*/, const R& /*resource*/) { return Outcome::Done(); }

 private:
  StatusOr<Outcome> ReconcileAny(Pass& pass, const core::Resource& any) final {
    return Reconcile(pass, any.as<R>());
  }
  StatusOr<Outcome> RemoveAny(Pass& pass, const core::Resource& any) final {
    return Remove(pass, any.as<R>());
  }
  StatusOr<Outcome> AbandonAny(Pass& pass, const core::Resource& any) final {
    return Abandon(pass, any.as<R>());
  }
};

}  // namespace tutti::reconcile
