#include "cloud/core/operations.h"
#include "testing/toys.h"

namespace tutti::test {
namespace {

using reconcile::Outcome;
using reconcile::Pass;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Does what a test says on Reconcile, and records the other calls.
class ScriptedReconciler final : public reconcile::Reconciler<Toy> {
 public:
  StatusOr<Outcome> Reconcile(Pass& pass, const Toy& toy) override { return script(pass, toy); }
  StatusOr<Outcome> Remove(Pass& /*pass*/, const Toy& toy) override {
    return Record("remove " + toy.metadata().name());
  }
  StatusOr<Outcome> Abandon(Pass& /*pass*/, const Toy& toy) override {
    return Record("abandon " + toy.metadata().name());
  }
  bool heals() const override { return healing; }

  Outcome Record(const std::string& call) {
    const std::lock_guard lock(mutex_);
    if (calls_.empty() || calls_.back() != call) calls_.push_back(call);
    return Outcome::Done();
  }
  std::vector<std::string> calls() {
    const std::lock_guard lock(mutex_);
    return calls_;
  }

  std::function<StatusOr<Outcome>(Pass&, const Toy&)> script = [](Pass&, const Toy&) {
    return Outcome::Done();
  };
  bool healing = false;

 private:
  std::mutex mutex_;
  std::vector<std::string> calls_;
};

class Framework : public ::testing::Test, protected TestCloud {
 protected:
  Framework() {
    RegisterToys(cloud().kinds(), true);
    runner().Add(reconciler_);
  }
  ~Framework() override { Stop(); }

  void StartWith(std::function<StatusOr<Outcome>(Pass&, const Toy&)> script) {
    reconciler_.script = std::move(script);
    Start();
    Must(Create(MakeToy("a")));
  }
  void AwaitReason(const std::string& reason) {
    Eventually(reason, [&] { return Must(Get<Toy>(key_)).status().reason() == reason; });
  }
  Status Cancel() {
    return Commit([&](core::Transaction& txn) { return core::CancelOperation(txn, key_).status(); });
  }
  Status Lease(const core::LeaseRequest& request,
               core::Caller caller = {.name = "robot", .is_operator = true}) {
    return Commit([&](core::Transaction& txn) { return core::LeaseOperation(txn, key_, request).status(); },
                  std::move(caller));
  }
  void CreateExternal() {
    Start();
    Toy toy = MakeToy("a");
    (*toy.mutable_metadata()->mutable_annotations())["tutti/operator"] = "external";
    EXPECT_ERROR(Create(toy, Tenant("default")), kPermissionDenied, "tutti/operator");
    Must(Create(toy));
  }

  // Work that lasts until it is cancelled.
  StatusOr<Outcome> LongJob(Pass& pass) {
    pass.RunJob("work", [this](const reconcile::JobContext& job) -> StatusOr<std::string> {
      job.report("working", 1, 2);
      ++count_;
      job.cancel.SleepFor(1h);
      reconciler_.Record("job ended");
      return Cancelled("cancelled");
    });
    return Outcome::Wait("working");
  }

  const core::Key key_ = ToyKey("a");
  std::atomic<int> count_ = 0;
  ScriptedReconciler reconciler_;
};

TEST_F(Framework, AnErrorIsRetriedAndLogged) {
  StartWith([&](Pass&, const Toy&) -> StatusOr<Outcome> {
    if (++count_ < 4) return Unavailable("not yet");
    return Outcome::Done();
  });
  const Toy toy = Settled<Toy>(key_);
  EXPECT_TRUE(core::IsReady(toy));
  EXPECT_EQ(toy.status().reason(), "");
  EXPECT_EQ(toy.metadata().version(), 1);
  EXPECT_THAT(toy.status().operation().DebugString(), HasSubstr("not yet"));
}

TEST_F(Framework, AFailureIsAbandonedAndANewSpecTriesAgain) {
  StartWith([](Pass&, const Toy& toy) {
    return toy.spec().cores() == 0 ? Outcome::Failed(InvalidArgument("no cores")) : Outcome::Done();
  });
  EXPECT_EQ(Settled<Toy>(key_).status().reason(), "no cores");
  EXPECT_THAT(reconciler_.calls(), ElementsAre("abandon a"));
  Must(Update<Toy>(key_, [](Toy& toy) { toy.mutable_spec()->set_cores(1); }));
  EXPECT_TRUE(core::IsReady(Settled<Toy>(key_)));
}

TEST_F(Framework, AHealingKindRecoversByItself) {
  reconciler_.healing = true;
  StartWith(
      [&](Pass&, const Toy&) { return count_ == 0 ? Outcome::Failed(Internal("broken")) : Outcome::Done(); });
  EXPECT_EQ(Settled<Toy>(key_).status().phase(), v1::FAILED);
  ++count_;
  Eventually("recovery", [&] { return core::IsReady(Must(Get<Toy>(key_))); });
}

TEST_F(Framework, AWaitEndsAtTheDeadlineWithItsReason) {
  StartWith([](Pass&, const Toy&) { return Outcome::Wait("the moon is down"); });
  AwaitReason("the moon is down");
  clock().Advance(3min);
  runner().Wake(key_);
  EXPECT_EQ(Settled<Toy>(key_).status().reason(), "the create did not finish within 2m: the moon is down");
  EXPECT_THAT(reconciler_.calls(), ElementsAre("abandon a"));
}

TEST_F(Framework, ARequestDuringAPassIsNotLost) {
  StartWith([&](Pass&, const Toy& toy) {
    if (toy.spec().cores() == 0)
      Must(Update<Toy>(key_, [](Toy& edited) { edited.mutable_spec()->set_cores(1); }));
    return reconciler_.Record(fmt::format("{} cores", toy.spec().cores()));
  });
  EXPECT_EQ(Settled<Toy>(key_).status().observed_generation(), 2);
  EXPECT_THAT(reconciler_.calls(), ElementsAre("0 cores", "1 cores"));
}

TEST_F(Framework, AJobsResultComesToTheNextPass) {
  StartWith([](Pass& pass, const Toy&) {
    const auto result =
        pass.RunJob("work", [](const reconcile::JobContext&) { return std::string("the result"); });
    return result ? Outcome::Failed(Internal("{}", result->value_or(""))) : Outcome::Wait("working");
  });
  EXPECT_EQ(Settled<Toy>(key_).status().reason(), "the result");
}

TEST_F(Framework, CancelEndsTheJobBeforeTheCleanUp) {
  StartWith([&](Pass& pass, const Toy&) { return LongJob(pass); });
  Eventually("the job", [&] { return count_ == 1; });
  core::Resource shown = Must(core::Reader(cloud(), core::Caller::System()).GetAny(key_));
  EXPECT_FALSE(shown.status().operation().has_progress());
  cloud().changes().AddProgress(shown);
  EXPECT_EQ(shown.status().operation().progress().total_bytes(), 2);

  ASSERT_OK(Cancel());
  EXPECT_EQ(Settled<Toy>(key_).status().reason(), "the create was cancelled");
  EXPECT_THAT(reconciler_.calls(), ElementsAre("job ended", "abandon a"));
  EXPECT_ERROR(Cancel(), kFailedPrecondition, "no operation");
}

TEST_F(Framework, DeletionWorksDuringAJob) {
  StartWith([&](Pass& pass, const Toy&) { return LongJob(pass); });
  Eventually("the job", [&] { return count_ == 1; });
  ASSERT_OK(Delete(key_));
  WaitUntilGone(key_);
  EXPECT_THAT(reconciler_.calls(), ElementsAre("job ended", "remove a"));
}

TEST_F(Framework, AnOwnerLeavesTheHostBeforeTheChildThatItUses) {
  Start();
  Must(Create(MakeToy("a")));
  Must(Commit([&](core::Transaction& txn) { return txn.Create(MakeToy("disk"), {key_}); }));
  Must(Update<Toy>(key_, [](Toy& toy) { toy.mutable_spec()->set_needs("disk"); }));
  ASSERT_OK(Delete(key_));
  WaitUntilGone(key_);
  EXPECT_THAT(reconciler_.calls(), ElementsAre("remove a", "remove disk"));
  EXPECT_ERROR(Get<Toy>(ToyKey("disk")), kNotFound, "");
}

TEST_F(Framework, WorkThatWasAskedForWhileTheDaemonWasAwayIsFinished) {
  Must(Create(MakeToy("a")));
  clock().Advance(1h);
  reconciler_.script = [&](Pass&, const Toy&) {
    return ++count_ < 3 ? Outcome::Wait("soon", 1ms) : Outcome::Done();
  };
  EXPECT_FALSE(runner().Diagnose().healthy());
  Start();
  EXPECT_TRUE(core::IsReady(Settled<Toy>(key_)));
  EXPECT_TRUE(runner().Diagnose().healthy());
}

TEST_F(Framework, ALeaseHasOneHolderAndCanForbidCancelling) {
  CreateExternal();
  EXPECT_ERROR(Lease({"one", 30s}, Tenant("default")), kPermissionDenied, "operator");
  ASSERT_OK(Lease({"one", 30s, "started", true}));
  EXPECT_OK(Lease({"one", 60s, "", true}));
  EXPECT_ERROR(Lease({"two", 30s}), kFailedPrecondition, "another operator");
  EXPECT_ERROR(Cancel(), kFailedPrecondition, "disabled cancelling");
  clock().Advance(61s);
  ASSERT_OK(Lease({"two", 30s}));
  ASSERT_OK(Lease({"two", 0s}));
  EXPECT_TRUE(core::IsReady(Must(Get<Toy>(key_))));
  EXPECT_ERROR(Lease({"two", 30s}), kFailedPrecondition, "no operation");
}

TEST_F(Framework, AnOutsideOperatorCompletesADeletionAndNoReconcilerRuns) {
  reconciler_.script = [&](Pass&, const Toy&) { return reconciler_.Record("reconcile"); };
  CreateExternal();
  ASSERT_OK(Delete(key_));
  AwaitReason("waiting for its outside operator");
  ASSERT_OK(Lease({"one", 0s}));
  WaitUntilGone(key_);
  EXPECT_TRUE(reconciler_.calls().empty());
}

}  // namespace
}  // namespace tutti::test
