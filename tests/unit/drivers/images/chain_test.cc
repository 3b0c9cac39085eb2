#include <unistd.h>

#include "drivers/images/disks_fixture.h"
#include "drivers/images/qemu_img.h"

namespace tutti::images {
namespace {

// A raw base under two overlays, the second of which is larger.
class ChainTest : public DisksTest {
 protected:
  void SetUp() override {
    chain_ = {{Save("base", expected_), "raw"}};
    Push("middle", 3 * kMiB);
    Fill(64 * kKiB, 128 * kKiB, 'm');
    Fill(2 * kMiB, 64 * kKiB, '\0');
    Push("top", 4 * kMiB);
    Fill(128 * kKiB + 512, 1024, 't');
    Fill(3 * kMiB + 64 * kKiB, 512, 'e');
  }

  void Push(std::string_view name, int64_t size) {
    ASSERT_OK(disks_->CreateOverlay(At(name), chain_.front(), size));
    chain_.insert(chain_.begin(), {At(name), "qcow2"});
    expected_.resize(size);
  }

  void Fill(int64_t offset, int64_t count, char byte) {
    const std::string how = byte == 0 ? "-z" : fmt::format("-P {}", int{byte});
    Tool({"qemu-io", "-f", "qcow2", "-c", fmt::format("write {} {} {}", how, offset, count), chain_[0].path});
    expected_.replace(offset, count, count, byte);
  }

  Chain chain_;
  std::string expected_ = SampleDisk();
};

TEST_F(ChainTest, ACopyHasTheContentsAtTheNewSize) {
  int64_t done = 0;
  ASSERT_OK(
      disks_->Copy(chain_, At("copy"), 5 * kMiB, {.progress = [&](int64_t now, int64_t) { done = now; }}));
  expected_.resize(5 * kMiB);
  EXPECT_TRUE(Must(ReadFile(At("copy"))) == expected_);
  EXPECT_EQ(done, 5 * kMiB);
}

TEST_F(ChainTest, AReaderSeesEveryRangeEvenAfterTheFilesAreRemoved) {
  const auto reader = Must(disks_->Read(chain_));
  for (const DiskFile& file : chain_) ASSERT_OK(disks_->Remove(file.path));
  std::string piece(100003, 'x');
  ASSERT_OK(reader->ReadAt(kGiB - 5, piece));
  EXPECT_TRUE(piece == std::string(piece.size(), '\0'));
  expected_.resize(5 * kMiB);
  for (int64_t offset = 0; offset < 4 * kMiB; offset += std::ssize(piece)) {
    ASSERT_OK(reader->ReadAt(offset, piece));
    ASSERT_TRUE(piece == expected_.substr(offset, piece.size())) << offset;
  }
  EXPECT_EQ(Must(reader->NextData(3 * kMiB, kGiB)), 3 * kMiB + 64 * kKiB);
  EXPECT_EQ(Must(reader->NextData(3 * kMiB + 128 * kKiB, kGiB)), kGiB);
}

TEST_F(ChainTest, TheBackingNameInAFileIsNeverFollowed) {
  ASSERT_OK(disks_->CreateOverlay(At("alone"), chain_.back(), kMiB));
  ASSERT_OK(disks_->Copy({{At("alone"), "qcow2"}}, At("copy"), kMiB, {}));
  EXPECT_TRUE(Must(ReadFile(At("copy"))) == std::string(kMiB, '\0'));
}

TEST_F(ChainTest, QemuImgCannotOpenAFileThatItWasNotGiven) {
  ASSERT_EQ(geteuid(), 0U) << "run the tests as root";
  const OpenChain given = Must(OpenChain::Open(chain_));
  EXPECT_OK(RunQemuImg({"info", "-f", "raw", OutputName(2)}, given));
  EXPECT_ERROR(RunQemuImg({"info", "-f", "raw", At("base")}, given), kInvalidArgument, "Permission denied");
  EXPECT_ERROR(RunQemuImg({"resize", "-f", "raw", OutputName(2), "9M"}, given), kInvalidArgument,
               "Permission denied");
}

}  // namespace
}  // namespace tutti::images
