#include "testing/test_cloud.h"

#include <thread>

#include "base/crypto.h"
#include "cloud/core/projects.h"
#include "store/sqlite/sqlite_store.h"

namespace tutti {

void Eventually(std::string_view what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error(fmt::format("gave up waiting for {}", what));
    std::this_thread::sleep_for(2ms);
  }
}

core::Caller Tenant(const std::string& project, v1::Role role) {
  return {.name = "user-of-" + project, .roles = {{project, role}}};
}

TestCloud::TestCloud()
    : folder_(Must(TemporaryDirectory::Make())),
      store_(Must(store::OpenSqliteStore(folder() / "store.db"))),
      cloud_(Must(
          core::Cloud::Open(*store_, clock_, core::Sealer(RandomBytes(32)), {.host_name = "test-host"}))) {
  core::RegisterProjects(cloud_->kinds());
  EXPECT_OK(Commit(core::EnsureDefaultProject));
  NewRunner();
}

TestCloud::~TestCloud() { Stop(); }

void TestCloud::Start() { EXPECT_OK(runner_->Start()); }

void TestCloud::Stop() { runner_->Stop(); }

void TestCloud::NewRunner() {
  runner_.reset();
  runner_ = std::make_unique<reconcile::Runner>(
      *cloud_, loop_,
      reconcile::RunnerSettings{.on_step = std::bind_front(&TestCloud::OnStep, this),
                                .first_backoff = 2ms,
                                .longest_backoff = 50ms});
}

Status TestCloud::Delete(const core::Key& key, core::Caller caller) {
  return Commit([&](core::Transaction& txn) { return txn.Delete(key).status(); }, std::move(caller));
}

void TestCloud::AddProject(const std::string& name, const core::Footprint& quota) {
  auto project = Named<v1::Project>(name);
  project.mutable_spec()->mutable_quota()->insert(quota.begin(), quota.end());
  Must(Create(project));
}

core::Resource TestCloud::SettledAny(const core::Key& key) {
  const auto load = [&] { return Must(core::Reader(*cloud_, core::Caller::System()).GetAny(key)); };
  core::Resource resource = load();
  try {
    Eventually(key.ToString() + " to settle",
               [&] { return !core::IsUnsteady((resource = load()).status().phase()); });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", error.what(), resource.status().reason()));
  }
  return resource;
}

void TestCloud::WaitUntilGone(const core::Key& key) {
  Eventually(key.ToString() + " to go",
             [&] { return !Must(core::Reader(*cloud_, core::Caller::System()).Load(key)); });
}

std::vector<std::string> TestCloud::steps() const {
  const std::lock_guard lock(mutex_);
  return steps_;
}

void TestCloud::FailOnceAt(std::string step) {
  const std::lock_guard lock(mutex_);
  failing_step_ = std::move(step);
}

Status TestCloud::OnStep(const std::string& step) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(steps_, step) == steps_.end()) steps_.push_back(step);
  if (step != failing_step_) return OkStatus();
  failing_step_.clear();
  return Unavailable("injected fault at {}", step);
}

void FailEachStepInTurn(const std::function<void(TestCloud&)>& scenario) {
  std::vector<std::string> steps;
  {
    TestCloud cloud;
    scenario(cloud);
    steps = cloud.steps();
  }
  ASSERT_FALSE(steps.empty()) << "the scenario passes no step";
  for (const std::string& step : steps) {
    SCOPED_TRACE("failing at " + step);
    TestCloud cloud;
    cloud.FailOnceAt(step);
    scenario(cloud);
  }
}

}  // namespace tutti
