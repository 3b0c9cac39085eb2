// The hand-shake between storage and a guest, at the moments where either may be interrupted.
#include "cloud/storage/layers.h"
#include "reconcile/storage/storage_rig.h"

namespace tutti::storage {
namespace {

class FreezingTest : public ::testing::Test {
 protected:
  FreezingTest() {
    rig_.MakeVolume("a", "size_bytes: 1048576");
    rig_.MakeVolume("b", "size_bytes: 1048576");
  }

  char FirstByteOf(const std::string& snapshot) {
    rig_.MakeVolume(snapshot, fmt::format("source {{snapshot: '{}'}}", snapshot));
    return rig_.Read(snapshot)[0];
  }

  v1::VolumeStatus StatusOfA() { return Must(cloud_.Get<v1::Volume>(VolumeNamed("a"))).status(); }

  TestCloud cloud_;
  StorageRig rig_{cloud_};
};

TEST_F(FreezingTest, AGuestIsToldOfAllNewTopsAtOnce) {
  PretendGuest guest(rig_, {"a", "b"});
  guest.CatchUp();
  ASSERT_OK(rig_.CreateSnapshot("s", {"a", "b"}));
  Disks disks;
  Eventually("the new tops", [&] { return (disks = guest.Ask()).waiting_for.empty(); });
  for (const Disk& disk : disks.disks) {
    EXPECT_EQ(disk.layers.size(), 2U);
    EXPECT_TRUE(PathExists(disk.layers[0].path));
  }
  EXPECT_EQ(Must(cloud_.Get<v1::Snapshot>(SnapshotNamed("s"))).status().phase(), v1::CREATING);
  guest.CatchUp();
  rig_.AwaitReady(SnapshotNamed("s"));
}

TEST_F(FreezingTest, ASwitchThatWasNeverReportedLosesNothing) {
  PretendGuest guest(rig_, {"a"});
  guest.CatchUp();
  guest.Write(0, '1');
  ASSERT_OK(rig_.CreateSnapshot("early", {"a"}));
  guest.CatchUp(/*report=*/false);
  guest.Write(0, '2');
  ASSERT_OK(rig_.CreateSnapshot("late", {"a"}));
  guest.Stop();
  EXPECT_EQ(FirstByteOf("early"), '1');
  EXPECT_EQ(FirstByteOf("late"), '2');
  EXPECT_EQ(rig_.Read("a")[0], '2');
}

TEST_F(FreezingTest, VolumesOfTwoRunningGuestsHaveNoCommonInstant) {
  PretendGuest(rig_, {"a"}, "vm/one").CatchUp();
  PretendGuest(rig_, {"b"}, "vm/two").CatchUp();
  EXPECT_ERROR(rig_.CreateSnapshot("s", {"a", "b"}), kFailedPrecondition, "vm/one and vm/two");
}

TEST_F(FreezingTest, ADetachedVolumeIsKeptUntilItIsClosed) {
  PretendGuest guest(rig_, {"a"});
  guest.CatchUp();
  guest.Detach();
  EXPECT_ERROR(cloud_.Delete(VolumeNamed("a")), kFailedPrecondition, "attached to vm/guest");
  guest.Stop();
  EXPECT_TRUE(StatusOfA().attached_to().empty());
}

TEST_F(FreezingTest, OnlyACdromCanBeInSeveralGuests) {
  rig_.MakeVolume("cd", "cdrom: true source {volume: 'a'}");
  PretendGuest one(rig_, {"cd", "b"}, "vm/one");
  PretendGuest two(rig_, {"cd"}, "vm/two");
  EXPECT_EQ(one.Ask().disks.at(0).layers.at(0).path, two.Ask().disks.at(0).layers.at(0).path);
  rig_.MakeVolume("copy", "source {volume: 'cd'}");  // With no help from the guests.
  EXPECT_ERROR(rig_.Resize("cd", 2 * kMiB), kFailedPrecondition, "detach");
  EXPECT_ERROR(cloud_.Commit([](core::Transaction& txn) { return AttachVolume(txn, "", "b", "vm/two"); }),
               kFailedPrecondition, "attached to vm/one");
}

TEST_F(FreezingTest, AFlatVolumeIsNeverOpenAndCopiedAtOnce) {
  rig_.MakeVolume("flat", "size_bytes: 1048576 flat: true");
  PretendGuest guest(rig_, {"flat"});
  guest.CatchUp();
  EXPECT_ERROR(rig_.CreateSnapshot("s", {"flat"}), kFailedPrecondition, "is flat");
  guest.Stop();
  cloud_.Stop();
  ASSERT_OK(rig_.CreateSnapshot("s", {"flat"}));
  EXPECT_EQ(guest.Ask().waiting_for, "volume flat to be copied");
}

TEST_F(FreezingTest, ADeepChainIsFlattenedOnceNoGuestHasIt) {
  PretendGuest guest(rig_, {"a"});
  for (int i = 0; i < kMostLayers; ++i) {
    guest.CatchUp();
    guest.Write(int64_t{i} * 128, 'x');
    guest.Stop();
    rig_.Read("a");
  }
  Eventually("the next top", [&] { return guest.Ask().waiting_for.empty(); });
  EXPECT_EQ(StatusOfA().layers(), kMostLayers + 1);
  guest.Stop();
  Eventually("the chain to be flattened",
             [&] { return StatusOfA().layers() == 1 && rig_.CountFiles() == 2; });
  const std::string contents = rig_.Read("a");
  EXPECT_EQ(std::ranges::count(contents, 'x'), 512 * kMostLayers);
}

TEST_F(FreezingTest, ADownloadKeepsItsContentsOrIsRefused) {
  PretendGuest guest(rig_, {"a"});
  std::vector<Grant> grants;
  for (char byte = '0'; byte <= '8'; ++byte) {
    guest.CatchUp();
    guest.Write(0, byte);
    guest.Stop();
    EXPECT_EQ(rig_.Read(grants.emplace_back(rig_.GrantFor("a")))[0], byte);
  }
  EXPECT_EQ(rig_.Read(grants[1])[0], '1');
  EXPECT_ERROR(rig_.transfers->BeginDownload(grants[0], 1min), kFailedPrecondition, "new link");
}

}  // namespace
}  // namespace tutti::storage
