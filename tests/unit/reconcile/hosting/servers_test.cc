#include "cloud/core/managed.h"
#include "cloud/core/operations.h"
#include "cloud/hosting/parts.h"
#include "cloud/iam/accounts.h"
#include "reconcile/hosting/hosting_rig.h"

namespace tutti {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(HostingTest, TheAddressIsKnownAtOnce) {
  const v1::HostedServer created = Must(rig.Create("world"));
  EXPECT_EQ(created.status().phase(), v1::CREATING);
  EXPECT_EQ(created.status().host_uri(), "games.example:20000");
  EXPECT_EQ(created.spec().template_(), "game");
  EXPECT_EQ(rig.Ready().status().power(), v1::Vm::RUNNING);
  EXPECT_EQ(rig.Guest().config.disks.at(1).name, created.status().data_volume());
}

TEST_F(HostingTest, TheMostPortsFitOneTransactionWithANewNetwork) {
  v1::ServerTemplate recipe = HostingRig::Template("wide");
  recipe.mutable_spec()->clear_ports();
  for (int number = 1; number <= 4; ++number) {
    v1::GamePort& port = *recipe.mutable_spec()->add_ports();
    port.set_number(number);
    port.set_protocol(v1::PortForwardSpec::TCP_AND_UDP);
  }
  Must(cloud.Create(recipe));
  EXPECT_EQ(Must(rig.Create("world", 1, "wide")).status().endpoints_size(), 4);
  rig.Ready();

  const std::set<std::string> before = rig.Contents();
  EXPECT_ERROR(rig.Create("second", 1, "wide"), kResourceExhausted, "no free port");
  EXPECT_EQ(rig.Contents(), before);
}

TEST_F(HostingTest, ARefusalLeavesNothing) {
  EXPECT_ERROR(rig.Create("world", 7), kInvalidArgument, "1 (1 core, 128 MiB of memory, 8 MiB of disk), 2 (");
  EXPECT_ERROR(rig.Create("world", 1, "chess"), kNotFound, "chess");
  rig.SetQuota("cores", 1);
  EXPECT_ERROR(rig.Create("world", 2), kResourceExhausted, "cores");
  rig.Suspend(true);
  EXPECT_ERROR(rig.Create("world"), kFailedPrecondition, "suspended");
  ASSERT_OK(cloud.Delete(core::KeyFor<v1::ServerTemplate>("", "game")));
  rig.Suspend(false);
  EXPECT_ERROR(rig.Create("world"), kFailedPrecondition, "the default template game does not exist");
  EXPECT_THAT(rig.Contents(), IsEmpty());
}

TEST_F(HostingTest, AResizeRebootsOnceAndNeverShrinksTheData) {
  const std::string address = Must(rig.Create("world")).status().host_uri();
  rig.Ready();
  ASSERT_OK(rig.Resize(2));
  EXPECT_EQ(rig.Ready().status().host_uri(), address);
  EXPECT_EQ(rig.Guest().starts, 2);
  EXPECT_EQ(rig.Machine().status().memory_bytes(), 256 * kMiB);
  EXPECT_EQ(rig.Data().status().size_bytes(), 16 * kMiB);

  ASSERT_OK(rig.Resize(2));
  ASSERT_OK(rig.Resize(1));
  rig.Ready();
  EXPECT_EQ(rig.Guest().starts, 3);
  EXPECT_EQ(rig.Machine().status().cores(), 1);
  EXPECT_EQ(rig.Data().status().size_bytes(), 16 * kMiB);
}

TEST_F(HostingTest, AResizeThatDoesNotFitStopsNothing) {
  Must(rig.Create("neighbour"));
  Must(rig.Create("world"));
  rig.Ready();
  const int64_t generation = rig.Machine().metadata().generation();
  EXPECT_ERROR(rig.Resize(3), kResourceExhausted, "of memory free");
  rig.SetQuota("cores", 2);
  EXPECT_ERROR(rig.Resize(2), kResourceExhausted, "cores");
  EXPECT_ERROR(rig.Resize(0), kInvalidArgument, "choose one of");
  EXPECT_EQ(rig.Ready().spec().instance_size(), 1);
  EXPECT_EQ(rig.Machine().metadata().generation(), generation);
  EXPECT_EQ(rig.Data().spec().size_bytes(), 8 * kMiB);
}

TEST_F(HostingTest, ACrashedGuestComesBack) {
  Must(rig.Create("world"));
  rig.Ready();
  rig.hypervisor.Edit(rig.Machine().metadata().uid(),
                      [](FakeGuest& guest) { guest.liveness = qemu::Liveness::kDied; });
  Eventually("the crash to show", [&] { return rig.Get().status().restart_count() == 1; });
  Eventually("the guest to start", [&] { return rig.Guest().starts == 2; });
}

TEST_F(HostingTest, AMachineThatFailedToStartIsTriedAgain) {
  rig.taps.failures = 1'000'000;
  Must(rig.Create("world"));
  Eventually("the start to fail", [&] {
    cloud.clock().Advance(1h);
    return rig.Get().status().phase() == v1::FAILED;
  });
  rig.taps.failures = 0;
  Eventually("the server to heal", [&] {
    if (rig.Machine().status().phase() == v1::FAILED) cloud.clock().Advance(1min);
    return core::IsReady(rig.Get());
  });
  EXPECT_EQ(rig.Get().status().power(), v1::Vm::RUNNING);
}

TEST_F(HostingTest, ASuspensionStopsItUntilItIsLifted) {
  Must(rig.Create("world"));
  rig.Ready();
  const std::set<std::string> contents = rig.Contents();
  rig.Suspend(true);
  rig.AwaitPower(v1::Vm::STOPPED);
  EXPECT_THAT(rig.Get().status().power_reason(), HasSubstr("suspended"));
  // Another member of the project cannot get round it.
  EXPECT_ERROR(rig.Restart(), kFailedPrecondition, "suspended");
  ASSERT_OK(rig.SetStopped(true));
  ASSERT_OK(rig.SetStopped(false));
  EXPECT_EQ(rig.Ready().status().power(), v1::Vm::STOPPED);

  rig.Suspend(false);
  rig.AwaitPower(v1::Vm::RUNNING);
  EXPECT_EQ(rig.Guest().starts, 2);
  EXPECT_EQ(rig.Contents(), contents);
}

TEST_F(HostingTest, AStoppedServerStaysSo) {
  Must(rig.Create("world"));
  ASSERT_OK(rig.SetStopped(true));
  EXPECT_ERROR(rig.Restart(), kFailedPrecondition, "--no-stopped");
  ASSERT_OK(rig.Resize(2));
  EXPECT_EQ(rig.Ready().status().power(), v1::Vm::STOPPED);
  ASSERT_OK(rig.SetStopped(false));
  rig.Ready();
  EXPECT_EQ(rig.Machine().status().cores(), 2);
}

TEST_F(HostingTest, ItsOwnerCannotChangeItsParts) {
  Must(rig.Create("world"));
  const std::vector<core::Key> parts = hosting::PartKeys(rig.Ready());
  EXPECT_EQ(parts.size() + 1, rig.Contents().size());
  const auto unmark = [](core::Resource& resource) {
    resource.mutable_metadata().clear_annotations();
    return OkStatus();
  };
  for (const core::Key& part : parts) {
    const auto update = [&](core::Transaction& txn) { return txn.UpdateAny(part, unmark); };
    const auto cancel = [&](core::Transaction& txn) { return core::CancelOperation(txn, part); };
    EXPECT_ERROR(cloud.Commit(update, rig.ann), kPermissionDenied, "a part of hosted-server world");
    EXPECT_ERROR(cloud.Commit(cancel, rig.ann), kPermissionDenied, "a part of hosted-server world");
    EXPECT_ERROR(cloud.Delete(part, rig.ann), kPermissionDenied, "a part of hosted-server world");
  }
  auto impostor = Named<v1::Network>("mine", "ann");
  (*impostor.mutable_metadata()->mutable_annotations())[std::string(core::kManagedAnnotation)] = "true";
  EXPECT_ERROR(cloud.Create(impostor, rig.ann), kPermissionDenied, "tutti/managed");
}

TEST_F(HostingTest, APartThatAnAdministratorDeletedIsReported) {
  Must(rig.Create("world"));
  ASSERT_OK(cloud.Delete(core::KeyFor<v1::Vm>("ann", rig.Ready().status().vm())));
  Eventually("the loss to show", [&] { return rig.Get().status().phase() == v1::FAILED; });
  EXPECT_THAT(rig.Get().status().reason(), HasSubstr("has been deleted"));
  EXPECT_OK(rig.Snapshot("rescue"));
}

TEST_F(HostingTest, ARestoreRefusesBadSourcesAndStopsNothing) {
  Must(rig.Create("world"));
  rig.Ready();
  ASSERT_OK(rig.Snapshot("monday"));
  auto large = Named<v1::Volume>("large", "ann");
  large.mutable_spec()->set_size_bytes(kGiB);
  cloud.Settled<v1::Volume>(core::KeyOf(Must(cloud.Create(large))));
  const std::set<std::string> contents = rig.Contents();

  EXPECT_ERROR(rig.Restore(""), kInvalidArgument, "one of snapshot and volume");
  EXPECT_ERROR(rig.Restore("monday", "large"), kInvalidArgument, "one of snapshot and volume");
  EXPECT_ERROR(rig.Restore("sunday"), kNotFound, "sunday");
  EXPECT_ERROR(rig.Restore("", "default/blank"), kInvalidArgument, "volume");
  EXPECT_ERROR(rig.Restore("", "large"), kInvalidArgument, "larger");
  rig.SetQuota("volumes", 3);
  EXPECT_ERROR(rig.Restore("monday"), kResourceExhausted, "volumes");
  EXPECT_EQ(rig.Contents(), contents);
  EXPECT_EQ(rig.Guest().starts, 1);
}

TEST_F(HostingTest, ARestoreWaitsForTheGuestToShutDown) {
  Must(rig.Create("world"));
  const std::string old_data = rig.Ready().status().data_volume();
  ASSERT_OK(rig.Snapshot("monday"));
  const std::string id = rig.Machine().metadata().uid();
  rig.hypervisor.Edit(id, [](FakeGuest& guest) { guest.obeys = false; });
  ASSERT_OK(rig.Restore("monday"));
  Eventually("the machine to be asked", [&] { return rig.Machine().spec().power() == v1::Vm::STOPPED; });
  EXPECT_ERROR(rig.Restore("monday"), kFailedPrecondition, "being restored");
  EXPECT_ERROR(rig.Resize(2), kFailedPrecondition, "being restored");
  EXPECT_EQ(rig.Get().status().data_volume(), old_data);

  rig.hypervisor.Edit(id, [](FakeGuest& guest) { guest.obeys = true; });
  EXPECT_NE(rig.Ready().status().data_volume(), old_data);
  EXPECT_EQ(rig.Guest().config.disks.at(1).name, rig.Data().metadata().name());
  cloud.WaitUntilGone(core::KeyFor<v1::Volume>("ann", old_data));
}

TEST(HostingFaults, AWholeLifeSurvivesAFailureAtEachStep) {
  FailEachStepInTurn([](TestCloud& cloud) {
    HostingRig rig(cloud);
    Must(rig.Create("world"));
    rig.Ready();
    ASSERT_OK(rig.Snapshot("monday"));
    ASSERT_OK(rig.Resize(2));
    rig.Ready();
    ASSERT_OK(rig.Restore("monday"));
    rig.Ready();
    ASSERT_OK(rig.Restart());
    EXPECT_EQ(rig.Ready().status().power(), v1::Vm::RUNNING);
    EXPECT_EQ(rig.Machine().status().cores(), 2);
    EXPECT_EQ(rig.Data().spec().source().snapshot(), "monday");
    EXPECT_EQ(rig.Data().status().size_bytes(), 16 * kMiB);

    Must(
        cloud.Commit([](core::Transaction& txn) { return iam::DeleteAccount(txn, "ann", {.force = true}); }));
    cloud.WaitUntilGone(iam::AccountKey("ann"));
    EXPECT_THAT(rig.Contents(), IsEmpty());
    EXPECT_THAT(Must(rig.hypervisor.List()), IsEmpty());
    const v1::Diagnosis diagnosis = cloud.runner().Diagnose();
    EXPECT_TRUE(diagnosis.healthy()) << diagnosis.DebugString();
  });
}

}  // namespace
}  // namespace tutti
