#include "base/process.h"
#include "cloud/storage/images.h"
#include "reconcile/storage/storage_rig.h"

namespace tutti::storage {
namespace {

// A qcow2 image of one MiB of 'q', as a URL.
std::string SaveImage(TestCloud& cloud) {
  const Path raw = cloud.folder() / "disk.raw";
  const Path image = cloud.folder() / "disk.qcow2";
  EXPECT_OK(WriteFile(raw, std::string(kMiB, 'q')));
  Must(RunChecked({.argv = {"qemu-img", "convert", "-O", "qcow2", raw, image}}));
  return "file://" + image.native();
}

TEST(StorageStepsTest, EveryStepCanFailAndBeRepeated) {
  FailEachStepInTurn([](TestCloud& cloud) {
    StorageRig rig(cloud);
    auto image = Named<v1::Image>("i");
    image.mutable_spec()->mutable_source()->set_url(SaveImage(cloud));
    ASSERT_OK(cloud.Create(image));
    rig.MakeVolume("flat", "flat: true source {image: 'i'}");
    rig.MakeVolume("blank", "size_bytes: 512");
    ASSERT_OK(rig.Resize("flat", 2 * kMiB));
    rig.AwaitReady(core::KeyOf(Must(rig.CreateSnapshot("s", {"flat", "blank"}))));
    rig.MakeVolume("clone", "source {snapshot: 's'}");
    EXPECT_TRUE(rig.Read("clone") == std::string(kMiB, 'q') + std::string(kMiB, '\0'));
    const core::Key pool = core::KeyOf(Must(cloud.Create(Named<v1::Pool>("other"))));
    rig.AwaitReady(pool);
    rig.Remove(pool);
    rig.ExpectNothingLeaks();
  });
}

class VolumesTest : public ::testing::Test {
 protected:
  StatusOr<std::string> ImageFor(const std::string& text, const std::string& project = "default") {
    return cloud_.Commit([&](core::Transaction& txn) { return FindOrCreateImage(txn, project, text); },
                         project == "default" ? core::Caller::LocalAdministrator() : Tenant(project));
  }

  TestCloud cloud_;
  StorageRig rig_{cloud_};
};

TEST_F(VolumesTest, RefusesBadRequestsAndKeepsNothing) {
  rig_.MakeVolume("v", "size_bytes: 1048576");
  const std::pair<std::string, std::string> requests[] = {
      {"", "needs size_bytes"},
      {"size_bytes: -1", "between 1 and 64 TiB"},
      {"size_bytes: 9223372036854775807", "between 1 and 64 TiB"},
      {"size_bytes: 1 iops_limit: -1", "iops_limit"},
      {"size_bytes: 1 bandwidth_limit_bytes: 10", "64 KiB"},
      {"size_bytes: 512 source {volume: 'v'}", "larger than the 512"},
      {"source {upload: true volume: 'v'}", "only one of"},
      {"source {volume: 'v' snapshot_volume: 'v'}", "only with snapshot"},
      {"source {upload: true checksum: 'md5:0123'}", "64 hexadecimal digits"},
      {"source {upload: true checksum_url: 'file:///sums'}", "only with url"}};
  for (const auto& [spec, words] : requests) {
    EXPECT_ERROR(rig_.CreateVolume("bad", spec), kInvalidArgument, words) << spec;
  }
  EXPECT_ERROR(rig_.CreateSnapshot("bad", {"v", "v"}), kInvalidArgument, "twice");
  EXPECT_ERROR(rig_.CreateSnapshot("bad", {}), kInvalidArgument, "1 to 12");
  rig_.ExpectNothingLeaks();
}

TEST_F(VolumesTest, TheSourceOfACloneCanBeDeletedAtOnce) {
  rig_.MakeVolume("flat", fmt::format("flat: true source {{url: '{}'}}", SaveImage(cloud_)));
  ASSERT_OK(rig_.CreateVolume("clone", "source {volume: 'flat'}"));
  rig_.Remove(VolumeNamed("flat"));
  rig_.AwaitReady(VolumeNamed("clone"));
  EXPECT_TRUE(rig_.Read("clone") == std::string(kMiB, 'q'));
}

TEST_F(VolumesTest, ACloneFailsWithASourceThatNeverArrives) {
  ASSERT_OK(rig_.CreateVolume("awaited", "source {upload: true}"));
  ASSERT_OK(rig_.CreateVolume("clone", "source {volume: 'awaited'}"));
  Must(rig_.transfers->BeginUpload(rig_.GrantFor("awaited"), 0)).reset();
  EXPECT_THAT(cloud_.Settled<v1::Volume>(VolumeNamed("clone")).status().reason(),
              ::testing::HasSubstr("awaited has failed: the upload was cut"));
  EXPECT_EQ(rig_.CountFiles(), 0U);
}

TEST_F(VolumesTest, TheLargestSnapshotFitsIntoATransaction) {
  std::vector<std::string> names;
  for (int i = 0; i < 12; ++i) rig_.MakeVolume(names.emplace_back(fmt::format("v{}", i)), "size_bytes: 512");
  PretendGuest guest(rig_, names);
  guest.CatchUp();
  ASSERT_OK(rig_.CreateSnapshot("s", names));
  guest.CatchUp();
  rig_.AwaitReady(SnapshotNamed("s"));
  guest.Stop();
  EXPECT_OK(rig_.Restore("s"));
}

TEST_F(VolumesTest, ASnapshotIsNotRestoredIntoALaterVolumeOfTheSameName) {
  rig_.MakeVolume("v", "size_bytes: 512");
  rig_.AwaitReady(core::KeyOf(Must(rig_.CreateSnapshot("s", {"v"}))));
  rig_.Remove(VolumeNamed("v"));
  rig_.MakeVolume("v", "size_bytes: 512");
  EXPECT_ERROR(rig_.Restore("s"), kFailedPrecondition, "make a new volume");
}

TEST_F(VolumesTest, AUrlBecomesOneImageAndIsTriedAgainIfItFailed) {
  const std::string url = "file://" + (cloud_.folder() / "disk.qcow2").native();
  const core::Key key = core::KeyFor<v1::Image>("", Must(ImageFor(url)));
  EXPECT_EQ(cloud_.Settled<v1::Image>(key).status().phase(), v1::FAILED);
  EXPECT_EQ(Must(ImageFor(SaveImage(cloud_))), key.name);
  rig_.AwaitReady(key);

  cloud_.AddProject("tenant");
  EXPECT_ERROR(ImageFor(key.name, "tenant"), kNotFound, "there is no image");
  ASSERT_OK(cloud_.Update<v1::Image>(key, [](v1::Image& image) { image.mutable_spec()->set_shared(true); }));
  EXPECT_EQ(Must(ImageFor(key.name, "tenant")), "default/" + key.name);
}

TEST_F(VolumesTest, AVolumeWithAnOutsideOperatorHasNoFiles) {
  auto volume = Named<v1::Volume>("outside");
  (*volume.mutable_metadata()->mutable_annotations())["tutti/operator"] = "external";
  volume.mutable_spec()->set_size_bytes(kMiB);
  EXPECT_EQ(Must(cloud_.Create(volume)).status().size_bytes(), kMiB);
  EXPECT_ERROR(rig_.CreateVolume("clone", "source {volume: 'outside'}"), kFailedPrecondition,
               "outside operator");
  core::Reader reader(cloud_.cloud(), core::Caller::System());
  EXPECT_TRUE(Must(LayersIn(reader, "default")).empty());
}

}  // namespace
}  // namespace tutti::storage
