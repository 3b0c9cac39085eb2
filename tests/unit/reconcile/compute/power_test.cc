#include "cloud/compute/power.h"

#include "cloud/core/operations.h"
#include "reconcile/compute/compute_rig.h"

namespace tutti {
namespace {

using qemu::Liveness;
using qemu::RunState;
using testing::HasSubstr;

class VmPower : public ComputeTest {};

void PowerOff(FakeGuest& guest) { guest.state.run = RunState::kPoweredOff; }
void Crash(FakeGuest& guest) { guest.liveness = Liveness::kDied; }
void Ignore(FakeGuest& guest) { guest.obeys = false; }

TEST(VmSteps, EachCanFailAndBeRepeated) {
  FailEachStepInTurn([](TestCloud& cloud) {
    ComputeRig rig(cloud);
    const v1::Vm vm = rig.Launch("web");
    EXPECT_EQ(vm.status().power(), v1::Vm::RUNNING);
    EXPECT_EQ(rig.Guest().starts, 1);
    rig.AddVolume("data");
    rig.Change([](v1::VmSpec& spec) { spec.add_volumes("data"); });
    rig.Snapshot("both");
    EXPECT_THAT(rig.Guest().switches, testing::ElementsAre(2));

    ASSERT_OK(rig.Reboot());
    EXPECT_EQ(rig.Settled().status().power(), v1::Vm::RUNNING);
    EXPECT_EQ(rig.Guest().starts, 2);
    ASSERT_OK(cloud.Delete(rig.key()));
    cloud.WaitUntilGone(rig.key());
    EXPECT_TRUE(Must(rig.hypervisor.List()).empty());
    EXPECT_EQ(rig.Claimed().memory_bytes(), 0);
    EXPECT_THAT(rig.AttachedTo("data"), testing::IsEmpty());
  });
}

TEST_F(VmPower, AStopWaitsForTheGuestUntilItsDeadline) {
  rig.Launch("web");
  rig.Play(Ignore);
  ASSERT_OK(rig.Stop({.timeout_seconds = 100}));
  Eventually("the wait", [&] { return rig.Get().status().reason().find("shut down") != std::string::npos; });
  EXPECT_EQ(rig.Claimed().cores(), 1);

  ASSERT_OK(rig.Stop({.timeout_seconds = 5000}));  // Cannot put the deadline off.
  rig.Advance(101s);
  EXPECT_EQ(rig.Settled().status().power(), v1::Vm::STOPPED);
  EXPECT_EQ(rig.Claimed().cores(), 0);
}

TEST_F(VmPower, AHungQemuCanBeStoppedByForce) {
  rig.Launch("web");
  rig.Play([](FakeGuest& guest) { guest.hangs = true; });
  ASSERT_OK(rig.Stop({.force = true}));
  EXPECT_EQ(rig.Settled().status().phase(), v1::READY);
  EXPECT_EQ(rig.Guest().liveness, Liveness::kAbsent);
}

TEST_F(VmPower, AGuestThatObeysACancelledStopComesBack) {
  rig.Launch("web");
  rig.Play(Ignore);
  ASSERT_OK(rig.Stop({}));
  ASSERT_OK(cloud.Commit([&](core::Transaction& txn) { return core::CancelOperation(txn, rig.key()); }));
  EXPECT_EQ(rig.Settled().spec().power(), v1::Vm::RUNNING);
  rig.Play(PowerOff);
  rig.AwaitStart(2);
}

TEST_F(VmPower, ACancelledStartPutsThePowerBack) {
  rig.Launch("web", [](v1::VmSpec& spec) { spec.set_power(v1::Vm::STOPPED); });
  rig.taps.failures = 1'000'000;
  ASSERT_OK(rig.Start());
  ASSERT_OK(cloud.Commit([&](core::Transaction& txn) { return core::CancelOperation(txn, rig.key()); }));
  EXPECT_EQ(rig.Settled().spec().power(), v1::Vm::STOPPED);
  EXPECT_EQ(rig.Claimed().cores(), 0);
}

TEST_F(VmPower, AGuestThatEndsStaysOffUnlessItsPolicySaysOtherwise) {
  rig.Launch("web", [](v1::VmSpec& spec) { spec.set_restart_policy(v1::VmSpec::ON_FAILURE); });
  rig.Play(Crash);
  rig.AwaitStart(2);
  rig.Play(PowerOff);
  Eventually("the stop", [&] { return rig.Get().status().power() == v1::Vm::STOPPED; });
  const v1::Vm vm = rig.Settled();
  EXPECT_EQ(vm.spec().power(), v1::Vm::STOPPED);
  EXPECT_THAT(vm.status().power_reason(), HasSubstr("powered itself off"));
  EXPECT_EQ(rig.Claimed().cores(), 0);
}

TEST_F(VmPower, RestartsBackOffAndKeepTheirCapacity) {
  rig.Launch("web", [](v1::VmSpec& spec) { spec.set_restart_policy(v1::VmSpec::ALWAYS); });
  for (int run = 1; run <= 8; ++run) {
    rig.Play(PowerOff);
    Eventually("the decision", [&] { return rig.Get().status().restart_count() == run; });
    if (run == 8) break;
    rig.Advance(33s);
    rig.AwaitStart(run + 1);
  }
  Eventually("the stop", [&] { return rig.Get().status().power() == v1::Vm::STOPPED; });
  EXPECT_THAT(rig.Get().status().power_reason(), HasSubstr("starts again at"));
  EXPECT_EQ(rig.Claimed().cores(), 1);
  EXPECT_EQ(rig.Guest().starts, 8);
  ASSERT_OK(rig.Start());  // Cuts the 64 seconds short.
  EXPECT_EQ(rig.Settled().status().power(), v1::Vm::RUNNING);
}

TEST_F(VmPower, ALostGuestStartsAgainOnceItsNetworkIsBack) {
  rig.Launch("web");
  rig.taps.failures = 2;
  rig.Play([](FakeGuest& guest) { guest.liveness = Liveness::kAbsent; });
  rig.AwaitStart(2);
  EXPECT_EQ(rig.Guest().config.machine_type, "pc-q35-7.2");
  EXPECT_EQ(rig.Get().status().restart_count(), 0);
}

TEST_F(VmPower, AFailedStartHoldsNothingAndCanBeCured) {
  const v1::Vm failed = rig.Launch("web", [](v1::VmSpec& spec) { spec.set_cpu_model("Z80"); });
  EXPECT_EQ(failed.status().phase(), v1::FAILED);
  EXPECT_THAT(failed.status().reason(), HasSubstr("no Z80"));
  EXPECT_EQ(rig.Claimed().cores(), 0);
  EXPECT_EQ(rig.Change([](v1::VmSpec& spec) { spec.clear_cpu_model(); }).status().power(), v1::Vm::RUNNING);
}

TEST_F(VmPower, AFullDiskPausesTheGuestWithoutABusyLoop) {
  rig.Launch("web");
  rig.Play([](FakeGuest& guest) {
    guest.disk_full = true;
    guest.state.run = RunState::kOutOfSpace;
  });
  Eventually("the pause", [&] { return rig.Get().status().power() == v1::Vm::PAUSED; });
  EXPECT_THAT(rig.Get().status().power_reason(), HasSubstr("disk is full"));
  EXPECT_LT(rig.Guest().resumes, 10);
  rig.Play([](FakeGuest& guest) { guest.disk_full = false; });
  Eventually("the guest to go on", [&] { return rig.Get().status().power() == v1::Vm::RUNNING; });
}

TEST_F(VmPower, GrowthIsClaimedAtOnceButPendingUntilTheNextStart) {
  const auto footprint = [&] {
    const core::Resource vm =
        Must(cloud.Commit([&](core::Transaction& txn) { return txn.GetAny(rig.key()); }));
    return core::Footprint(vm.record.footprint().begin(), vm.record.footprint().end());
  };
  rig.Launch("web", [](v1::VmSpec& spec) { spec.set_memory_bytes(kGiB); });
  rig.Change([](v1::VmSpec& spec) {
    spec.set_cores(3);
    spec.set_memory_bytes(2 * kGiB);
  });
  core::Footprint grown = footprint();
  EXPECT_EQ(grown["cores"], 3);
  EXPECT_EQ(grown["pending_cores"], 2);
  EXPECT_EQ(grown["memory_bytes"], 2 * kGiB);
  EXPECT_EQ(grown["pending_memory_bytes"], kGiB);

  ASSERT_OK(rig.Reboot());
  rig.Settled();
  grown.erase("pending_cores");
  grown.erase("pending_memory_bytes");
  EXPECT_EQ(footprint(), grown);
}

TEST_F(VmPower, AnOutsideOperatorReportsThePower) {
  auto vm = Named<v1::Vm>("far");
  (*vm.mutable_metadata()->mutable_annotations())["tutti/operator"] = "external";
  vm.mutable_spec()->set_memory_bytes(kTiB);  // More than our host has.
  ASSERT_OK(cloud.Create(vm));
  const core::Caller outsider{.name = "outsider", .is_operator = true};
  const auto report = [&](const std::string& name, v1::Vm::Power power, const core::Caller& caller) {
    v1::ReportVmRequest request;
    request.set_name(name);
    request.set_power(power);
    return cloud.Commit([&](core::Transaction& txn) { return compute::ReportVm(txn, request); }, caller);
  };
  ASSERT_OK(cloud.Commit([&](core::Transaction& txn) {
    return core::LeaseOperation(txn, core::KeyOf(vm), {"me", 0s});
  }));
  EXPECT_EQ(Must(report("far", v1::Vm::RUNNING, outsider)).status().power(), v1::Vm::RUNNING);
  EXPECT_EQ(rig.Claimed().cores(), 0);

  const v1::Vm off = Must(report("far", v1::Vm::STOPPED, outsider));
  EXPECT_EQ(off.spec().power(), v1::Vm::STOPPED);
  EXPECT_TRUE(core::IsReady(off));
  EXPECT_ERROR(report("far", v1::Vm::RUNNING, Tenant("default")), kPermissionDenied, "operator");
  rig.Launch("web");
  EXPECT_ERROR(report("web", v1::Vm::STOPPED, outsider), kFailedPrecondition, "run by Tutti");
}

TEST_F(VmPower, DoctorFindsAProcessThatNobodyOwns) {
  rig.Launch("web");
  EXPECT_TRUE(rig.Audit().healthy());
  ASSERT_OK(rig.hypervisor.Start({.id = "stray"}, {}, {}));
  EXPECT_THAT(rig.Audit().DebugString(), HasSubstr("no machine owns its process"));
}

}  // namespace
}  // namespace tutti
