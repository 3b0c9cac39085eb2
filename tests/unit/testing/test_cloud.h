// A real cloud on a temporary store, for tests of rules and reconcilers. Register kinds and reconcilers, then
// call Start. Reconcilers must outlive it, or Stop be called first.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/files.h"
#include "reconcile/framework/runner.h"
#include "testing/status.h"

namespace tutti {

// Fails the test, by throwing, if `condition` does not come to hold within a generous time.
void Eventually(std::string_view what, const std::function<bool()>& condition);

// A caller with one role in one project.
core::Caller Tenant(const std::string& project, v1::Role role = v1::EDITOR);

template <class R>
R Named(const std::string& name, const std::string& project = "") {
  R resource;
  resource.mutable_metadata()->set_name(name);
  resource.mutable_metadata()->set_project(project);
  return resource;
}

class TestCloud {
 public:
  // The kind Project is registered, and the project `default` exists.
  TestCloud();
  ~TestCloud();

  core::Cloud& cloud() { return *cloud_; }
  reconcile::Runner& runner() { return *runner_; }
  EventLoop& loop() { return loop_; }
  AdjustableClock& clock() { return clock_; }
  const Path& folder() const { return folder_.path(); }

  void Start();
  void Stop();
  // Replaces the runner, as a restart of the daemon does. Add the reconcilers again, and Start.
  void NewRunner();

  template <class Body>
  auto Commit(Body rule, core::Caller caller = core::Caller::LocalAdministrator()) {
    return cloud_->Commit(std::move(caller), std::move(rule));
  }
  template <class R>
  StatusOr<R> Create(const R& resource, core::Caller caller = core::Caller::LocalAdministrator()) {
    return Commit([&](core::Transaction& txn) { return txn.Create(resource); }, std::move(caller));
  }
  template <class R>
  StatusOr<R> Update(const core::Key& key, const std::function<void(R&)>& edit,
                     core::Caller caller = core::Caller::LocalAdministrator()) {
    const auto edit_ok = [&](R& resource) { return edit(resource), OkStatus(); };
    return Commit([&](core::Transaction& txn) { return txn.Update<R>(key, edit_ok); }, std::move(caller));
  }
  template <class R>
  StatusOr<R> Get(const core::Key& key, core::Caller caller = core::Caller::LocalAdministrator()) {
    return core::Reader(*cloud_, std::move(caller)).Get<R>(key);
  }
  Status Delete(const core::Key& key, core::Caller caller = core::Caller::LocalAdministrator());
  void AddProject(const std::string& name, const core::Footprint& quota = {});

  // Waits until the resource is READY or FAILED.
  template <class R>
  R Settled(const core::Key& key) {
    return SettledAny(key).as<R>();
  }
  core::Resource SettledAny(const core::Key& key);
  void WaitUntilGone(const core::Key& key);

  // The distinct steps ("kind/step") passed so far, in order; and a fault for the next visit to one.
  std::vector<std::string> steps() const;
  void FailOnceAt(std::string step);

 private:
  Status OnStep(const std::string& step);

  TemporaryDirectory folder_;
  AdjustableClock clock_;
  EventLoop loop_;
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<core::Cloud> cloud_;
  std::unique_ptr<reconcile::Runner> runner_;
  mutable std::mutex mutex_;  // Guards the two below.
  std::vector<std::string> steps_;
  std::string failing_step_;
};

// Runs a scenario once to learn its steps, and then once for each with that step failing the first time it
// is reached. The scenario gets a new cloud, and asserts that the work still ends well with nothing leaked.
void FailEachStepInTurn(const std::function<void(TestCloud&)>& scenario);

}  // namespace tutti
