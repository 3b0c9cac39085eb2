// `vm launch` and the transfers, in the races and failures that are hard to provoke in a real daemon.
#include "base/crypto.h"
#include "cli/fixture.h"

namespace tutti::cli {
namespace {

class LaunchTest : public CliTest {
 protected:
  LaunchTest() {
    File(".config/tutti/ssh/id_ed25519", "private");
    File(".config/tutti/ssh/id_ed25519.pub", kPublicKey);
    On("LaunchVm", {ResourceText("web", "READY", "", "power: RUNNING")});
    On("CreateImage", {Image("CREATING")});
    On("UploadImage", {Image("READY")});
    On("DeleteImage", {Image("DELETING")});
    On("WatchImages", {"type: SYNCED"});
  }

  std::string Image(std::string_view phase, std::string_view status = "") const {
    return ResourceText(image_, phase, "source { checksum: 'sha256:" + digest_ + "' }", status);
  }

  int Launch() { return Tutti({"vm", "launch", "web", "--image", File("disk.raw", "contents")}); }

  const std::string digest_ = HexEncode(Sha256("contents"));
  const std::string image_ = "file-" + digest_.substr(0, 16);
  const Status missing_ = NotFound("it does not exist");
};

TEST_F(LaunchTest, AKnownFileIsNotSentAgain) {
  On("GetImage", {Image("READY")});
  ASSERT_EQ(Launch(), 0) << err_;
  EXPECT_THAT(daemon_.calls, ElementsAre("GetImage", "LaunchVm"));
  EXPECT_THAT(Sent("LaunchVm"), AllOf(HasSubstr("image: '" + image_ + "'"), HasSubstr(kPublicKey)));
  EXPECT_THAT(err_, HasSubstr("no way out"));
}

TEST_F(LaunchTest, ARefusalComesBeforeTheUpload) {
  On("GetImage", {missing_});
  On("LaunchVm", {ResourceExhausted("too much memory")});
  EXPECT_EQ(Launch(), 1);
  EXPECT_THAT(daemon_.calls, ElementsAre("GetImage", "LaunchVm"));
}

TEST_F(LaunchTest, ALateRefusalTakesTheNewImageAway) {
  On("GetImage", {missing_, missing_, Image("READY")});
  On("LaunchVm", {"", InvalidArgument("the disk is smaller than its image")});
  EXPECT_EQ(Launch(), 1);
  EXPECT_THAT(daemon_.calls, ::testing::Contains("DeleteImage"));
  EXPECT_THAT(err_, HasSubstr("smaller than its image"));
}

TEST_F(LaunchTest, TheLoserOfARaceWaitsForTheWinnersUpload) {
  On("GetImage", {missing_, missing_, Image("CREATING")});
  On("CreateImage", {AlreadyExists("it exists")});
  On("UploadImage", {FailedPrecondition("an upload is under way")});
  On("WatchImages", {EventText("ADDED", "image", Image("READY"))});
  EXPECT_EQ(Launch(), 0) << err_;
  EXPECT_THAT(daemon_.calls,
              AllOf(::testing::Contains("WatchImages"), Not(::testing::Contains("DeleteImage"))));
}

TEST_F(LaunchTest, AnImportThatAnotherLaunchAbandonedIsDoneAgain) {
  const std::string cut = Image("FAILED", "reason: 'the upload was cut'");
  On("GetImage", {cut, cut, cut, missing_});
  ASSERT_EQ(Launch(), 0) << err_;
  EXPECT_THAT(daemon_.calls, ::testing::IsSupersetOf({"DeleteImage", "CreateImage"}));
  EXPECT_EQ(Sent("UploadImage", 1), "data: 'contents'");
}

TEST_F(LaunchTest, ANameIsAnImageOrElseAVolume) {
  On("GetImage", {missing_});
  On("GetVolume", {"", missing_});
  ASSERT_EQ(TuttiLine("vm launch web --image golden"), 0) << err_;
  EXPECT_THAT(Sent("LaunchVm"), AllOf(HasSubstr("source_volume: 'golden'"), Not(HasSubstr("image:"))));
  EXPECT_EQ(TuttiLine("vm launch web --image golden"), 1);
  EXPECT_THAT(err_, HasSubstr("no image, volume or file \"golden\""));
  EXPECT_EQ(TuttiLine("vm launch web --image missing.qcow2"), 1);
  EXPECT_THAT(err_, HasSubstr("missing.qcow2: No such file"));
}

TEST_F(LaunchTest, TheDaemonResolvesAliasesUrlsAndSharedImages) {
  size_t call = 0;
  for (const std::string image : {"ubuntu:24.04", "https://mirror.example/a.qcow2", "library/debian"}) {
    ASSERT_EQ(Tutti({"vm", "launch", "web", "--image", image}), 0) << err_;
    EXPECT_THAT(Sent("LaunchVm", call++), HasSubstr("image: '" + image + "'"));
  }
}

TEST_F(LaunchTest, AMachineThatFailsToStartIsDeletedUnlessKept) {
  const std::string failed = ResourceText("web", "FAILED", "", "reason: 'no firmware'");
  On("LaunchVm", {ResourceText("web", "CREATING")});
  On("WatchVms", {EventText("ADDED", "vm", failed), EventText("ADDED", "vm", failed), "type: SYNCED"});
  On("GetVm", {failed});
  On("DeleteVm", {ResourceText("web", "DELETING")});
  EXPECT_EQ(TuttiLine("vm launch web --image debian:12 --keep-failed"), 1);
  EXPECT_THAT(daemon_.calls, Not(::testing::Contains("DeleteVm")));
  EXPECT_EQ(TuttiLine("vm launch web --image debian:12"), 1);
  EXPECT_THAT(daemon_.calls, ::testing::Contains("DeleteVm"));
  EXPECT_EQ(err_, "Error: vm web failed: no firmware\n");
}

TEST_F(LaunchTest, AFetchShowsItsProgressAndIsDeletedIfItFails) {
  On("LaunchVm", {ResourceText("web", "CREATING", "volumes: 'root'")});
  On("GetVolume", {ResourceText("root", "CREATING", "source { image: 'fetched' }")});
  On("GetImage", {Image("CREATING")});
  const std::string busy =
      Image("CREATING", "operation { progress { stage: 'downloading' done_bytes: 2048 } }");
  On("WatchImages",
     {Answer({EventText("ADDED", "image", busy), EventText("MODIFIED", "image", Image("FAILED"))},
             OkStatus()),
      "type: SYNCED"});
  On("GetVm", {missing_});
  shows_progress_ = true;
  EXPECT_EQ(TuttiLine("vm launch web --image debian:12"), 1);
  EXPECT_THAT(err_, HasSubstr("downloading 2 KiB"));
  EXPECT_THAT(daemon_.calls, ::testing::Contains("DeleteImage"));
}

TEST_F(LaunchTest, ADownloadIsWholeOrAbsent) {
  const std::string path = folder_.path() / "out/disk.img";
  ASSERT_OK(MakeDirectories(folder_.path() / "out"));
  const std::string piece = "size_bytes: 6 offset: 2 data: 'ab'";
  On("DownloadVolume", {Answer({piece}, DataLoss("cut")), piece});
  EXPECT_EQ(Tutti({"volume", "download", "a", path}), 1);
  EXPECT_THAT(Must(ListDirectory(folder_.path() / "out")), ElementsAre());
  EXPECT_EQ(Tutti({"volume", "download", "a", path}), 0) << err_;
  EXPECT_EQ(Must(ReadFile(path)), std::string("\0\0ab\0\0", 6));
  EXPECT_EQ(Tutti({"volume", "download", "a", path}), 1);
  EXPECT_THAT(err_, HasSubstr("--force"));
}

}  // namespace
}  // namespace tutti::cli
