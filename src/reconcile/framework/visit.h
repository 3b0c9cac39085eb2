// One pass over one resource: picks Reconcile, Abandon or Remove from its stored state, and writes the
// outcome back as its phase, reason and operation.
#pragma once

#include "reconcile/framework/jobs.h"
#include "reconcile/framework/runner.h"

namespace tutti::reconcile {

// What is carried from one pass to the next. Losing it in a crash only repeats some work.
struct PassMemory {
  bool empty() const { return errors == 0 && failure.ok(); }

  // The request that the fields below are about.
  int64_t generation = 0;
  std::string uid;
  bool cancelled = false;

  int errors = 0;
  std::chrono::steady_clock::time_point retry_at;
  // Why the operation is being abandoned.
  Status failure;
};

// What all passes share.
struct PassContext {
  core::Cloud& cloud;
  const RunnerSettings& settings;
  Jobs& jobs;
  std::function<std::function<void()>(const core::Key&)> waker;
  Time start_time;
  std::chrono::steady_clock::time_point steady_start_time;
};

// Returns when the resource should have its next pass, if nothing wakes it sooner. `reconciler` may be null.
std::optional<Duration> Visit(const PassContext& context, AnyReconciler* reconciler, core::Resource resource,
                              PassMemory& memory);

}  // namespace tutti::reconcile
