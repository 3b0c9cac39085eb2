#include "cloud/storage/setup.h"
#include "reconcile/block/block_rig.h"
#include "reconcile/storage/disk_reconciler.h"
#include "testing/always_ready.h"

namespace tutti {
namespace {

using block::ExportGuest;
using block::ExportKey;
using testing::HasSubstr;
using v1::ExportSpec;

class FrontEndsTest : public testing::Test {
 protected:
  TestCloud cloud;
  BlockRig rig{cloud};
};

TEST(DataPathTest, AStackComesAndGoesWhicheverStepFails) {
  FailEachStepInTurn([](TestCloud& cloud) {
    BlockRig rig(cloud);
    const auto remote = rig.Add<v1::RemoteController>("far", [](v1::RemoteController& made) {
      made.mutable_spec()->set_address("127.0.0.1");
      made.mutable_spec()->set_nqn("nqn.2024-01.com.example:far");
    });
    ASSERT_THAT(remote.status().devices(), testing::ElementsAre("OpiNvme1n1"));
    rig.Add<v1::BlockDevice>("safe", [](v1::BlockDevice& made) {
      made.mutable_spec()->set_base("OpiNvme1n1");
      made.mutable_spec()->set_key("000102030405060708090a0b0c0d0e0f");
    });
    rig.Add<v1::Export>("disk", [&](v1::Export& made) {
      made.mutable_spec()->set_type(ExportSpec::VIRTIO_BLK);
      made.mutable_spec()->set_device("safe");
      made.mutable_spec()->set_pcie_port(rig.port());
    });
    EXPECT_EQ(rig.Guest().front_ends.present.size(), 1U);
    EXPECT_EQ(rig.blockd.config().devices().at("safe").crypto().key().size(), 16U);

    rig.Remove(ExportKey("disk"));
    rig.Remove(block::DeviceKey("safe"));
    rig.Remove(core::KeyOf(remote));
    EXPECT_TRUE(rig.Guest().front_ends.present.empty());
    EXPECT_TRUE(blockd::ServesNothing(rig.blockd.config()) && rig.blockd.config().exports().empty());
  });
}

TEST(DataPathTest, ADeviceOnAVolumeFollowsItsPoolsFolder) {
  TestCloud cloud;
  const std::unique_ptr<images::Disks> disks = images::MakeLocalDisks();
  reconcile::DiskReconciler<v1::Volume> volumes(reconcile::StorageDrivers{*disks}, reconcile::FetchPolicy());
  AlwaysReady<v1::Pool> pools;
  storage::RegisterKinds(cloud.cloud().kinds());
  cloud.runner().Add(volumes);
  cloud.runner().Add(pools);
  BlockRig rig(cloud);
  const auto record_folder = [&](const Path& folder) {
    const auto edit = [&](v1::Pool& pool, core::PrivatePart& /*unused*/) {
      pool.mutable_status()->set_directory(folder.native());
      return OkStatus();
    };
    const core::Key key = core::KeyFor<v1::Pool>("", "default");
    EXPECT_OK(cloud.Commit([&](core::Transaction& txn) { return txn.Amend<v1::Pool>(key, edit); }));
  };
  const auto served_folder = [&] {
    return Path(rig.blockd.config().devices().at("raw").file().path()).parent_path();
  };
  const Path before = cloud.folder() / "before";
  const Path after = cloud.folder() / "after";
  ASSERT_OK(cloud.Commit([](core::Transaction& txn) { return storage::SetUp(txn, {}); }));
  ASSERT_OK(MakeDirectories(before));
  record_folder(before);
  rig.Add<v1::Volume>("raw", [](v1::Volume& made) {
    made.mutable_spec()->set_size_bytes(kMiB);
    made.mutable_spec()->set_flat(true);
  });
  rig.Add<v1::BlockDevice>("raw", [](v1::BlockDevice& made) { made.mutable_spec()->set_volume("raw"); });
  EXPECT_EQ(served_folder().native(), before.native());

  std::filesystem::rename(before, after);
  record_folder(after);

  Eventually("the file to be served from its new place", [&] { return served_folder() == after; });
}

TEST_F(FrontEndsTest, TheDoctorNoticesWhatIsNotServed) {
  rig.AddExport("disk", ExportSpec::VIRTIO_BLK, "", 0);
  cloud.Stop();
  rig.blockd.Crash(/*noticed=*/false);
  EXPECT_THAT(cloud.runner().Diagnose().DebugString(), HasSubstr("it lacks the device disk"));
}

TEST_F(FrontEndsTest, ACrashedDataPathIsConfiguredAgain) {
  rig.AddExport("disk", ExportSpec::VIRTIO_BLK, "", 0);
  rig.blockd.Crash(/*noticed=*/true);
  Eventually("the socket to be served again", [&] { return rig.blockd.config().exports().size() == 1; });
}

TEST_F(FrontEndsTest, ADiskIsServedUntilTheGuestLetsGoOrStops) {
  rig.AddExport("disk", ExportSpec::VIRTIO_BLK, "", 0);
  rig.Play([](FakeGuest& guest) { guest.obeys = false; });
  ASSERT_OK(cloud.Delete(ExportKey("disk")));
  Eventually("the reason", [&] { return rig.StatusOfExport("disk").reason().ends_with("let go of it"); });
  EXPECT_EQ(rig.blockd.config().exports().size(), 1U);

  rig.Play([](FakeGuest& guest) { guest.state.run = qemu::RunState::kPoweredOff; });
  cloud.WaitUntilGone(ExportKey("disk"));
  EXPECT_TRUE(rig.blockd.config().exports().empty());
}

TEST_F(FrontEndsTest, NewSettingsWaitForTheNextStartAndLeaveTheDiskPlugged) {
  rig.AddExport("disk", ExportSpec::VIRTIO_BLK, "", 0);
  const std::set<std::string> before = rig.Guest().front_ends.present;
  Must(cloud.Update<v1::Export>(ExportKey("disk"),
                                [](v1::Export& item) { item.mutable_spec()->set_max_queues(2); }));
  EXPECT_EQ(cloud.Settled<v1::Export>(ExportKey("disk")).status().pending_changes_size(), 1);
  EXPECT_EQ(rig.Guest().front_ends.present, before);

  rig.Power(v1::Vm::STOPPED);
  EXPECT_TRUE(rig.StatusOfExport("disk").guests().empty());
  rig.Power(v1::Vm::RUNNING);
  EXPECT_EQ(rig.StatusOfExport("disk").guests(0).state(), ExportGuest::PLUGGED);
  EXPECT_EQ(rig.StatusOfExport("disk").pending_changes_size(), 0);
}

TEST_F(FrontEndsTest, AGuestOfAnEarlierReleaseGetsThemAtItsNextStart) {
  rig.Play([](FakeGuest& guest) { guest.front_ends.has_bridge = false; });
  EXPECT_EQ(rig.AddExport("adapter", ExportSpec::SCSI_CONTROLLER, "", 0).status().pending_changes_size(), 1);
  EXPECT_EQ(rig.AddExport("lun", ExportSpec::SCSI_LUN, "adapter").status().guests(0).state(),
            ExportGuest::DEFERRED);

  rig.Power(v1::Vm::STOPPED);
  rig.Power(v1::Vm::RUNNING);
  EXPECT_EQ(rig.Guest().front_ends.present.size(), 2U);
}

TEST_F(FrontEndsTest, ARunningGuestGainsOneNvmeDiskAndAStartBringsTheRest) {
  rig.AddExport("sub", ExportSpec::NVME_SUBSYSTEM);
  rig.AddExport("first", ExportSpec::NVME_CONTROLLER, "sub", 0);
  EXPECT_EQ(rig.AddExport("one", ExportSpec::NVME_NAMESPACE, "sub").status().guests(0).state(),
            ExportGuest::PLUGGED);
  EXPECT_EQ(rig.AddExport("two", ExportSpec::NVME_NAMESPACE, "sub").status().guests(0).state(),
            ExportGuest::DEFERRED);
  EXPECT_EQ(rig.AddExport("second", ExportSpec::NVME_CONTROLLER, "sub", 1).status().guests(0).state(),
            ExportGuest::DEFERRED);
  EXPECT_EQ(rig.Guest().front_ends.present.size(), 1U);

  rig.Power(v1::Vm::STOPPED);
  rig.Power(v1::Vm::RUNNING);
  EXPECT_EQ(rig.Guest().front_ends.present.size(), 5U);
  for (const char* name : {"sub", "first", "second", "one", "two"})
    EXPECT_EQ(rig.StatusOfExport(name).pending_changes_size(), 0) << name;
  EXPECT_EQ(rig.AddExport("third", ExportSpec::NVME_CONTROLLER, "sub", 2).status().guests(0).state(),
            ExportGuest::PLUGGED);
}

TEST_F(FrontEndsTest, ABuiltNamespaceIsServedUntilItsLastControllerHasGone) {
  rig.Power(v1::Vm::STOPPED);
  rig.AddExport("sub", ExportSpec::NVME_SUBSYSTEM);
  rig.AddExport("controller", ExportSpec::NVME_CONTROLLER, "sub", 0);
  rig.AddExport("disk", ExportSpec::NVME_NAMESPACE, "sub");
  rig.Power(v1::Vm::RUNNING);

  ASSERT_OK(cloud.Delete(ExportKey("disk")));
  Eventually("the reason", [&] { return rig.StatusOfExport("disk").reason().ends_with("are detached"); });
  EXPECT_EQ(rig.blockd.config().exports().size(), 1U);

  rig.Remove(ExportKey("controller"));
  cloud.WaitUntilGone(ExportKey("disk"));
  EXPECT_TRUE(rig.blockd.config().exports().empty());
}

TEST_F(FrontEndsTest, TenantsCanNeitherSeeNorMakeAnyOfIt) {
  rig.Add<v1::BlockDevice>("void");
  EXPECT_TRUE(
      absl::IsNotFound(cloud.Get<v1::BlockDevice>(block::DeviceKey("void"), Tenant("default")).status()));
  EXPECT_TRUE(
      absl::IsPermissionDenied(cloud.Create(Named<v1::BlockDevice>("mine"), Tenant("default")).status()));
}

}  // namespace
}  // namespace tutti
