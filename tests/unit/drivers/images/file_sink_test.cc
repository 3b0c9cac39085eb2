#include <sys/stat.h>

#include "base/crypto.h"
#include "base/strings.h"
#include "drivers/images/disks_fixture.h"

namespace tutti::images {
namespace {

class SinkTest : public DisksTest {
 protected:
  StatusOr<std::string> Receive(std::string_view file, size_t piece_size = 70001) {
    ASSIGN_OR_RETURN(const auto sink, disks_->Receive(Save("received", "left over"), expectation_));
    for (size_t at = 0; at < file.size(); at += piece_size)
      RETURN_IF_ERROR(sink->Write(file.substr(at, piece_size)));
    RETURN_IF_ERROR(sink->Finish());
    return ReadFile(At("received"));
  }

  Expectation expectation_{.limit = 8 * kMiB, .limit_name = "the test's limit"};
  const std::string disk_ = SampleDisk();
};

TEST_F(SinkTest, KeepsARawFileSparse) {
  EXPECT_TRUE(Must(Receive(disk_)) == disk_);
  struct stat facts {};
  ASSERT_EQ(stat(At("received").c_str(), &facts), 0);
  EXPECT_LT(facts.st_blocks * 512, kMiB);
}

TEST_F(SinkTest, ChecksTheBytesAsTheyWereSent) {
  const std::string packed = Tool({"gzip"}, disk_);
  expectation_.checksum = "sha256:" + HexEncode(Sha256(packed));
  EXPECT_OK(Receive(packed));
  EXPECT_ERROR(Receive(disk_), kInvalidArgument, "checksum is sha256:" + HexEncode(Sha256(disk_)));
  expectation_.checksum = "sha512:" + Tool({"sha512sum"}, disk_).substr(0, 128);
  EXPECT_OK(Receive(disk_));
}

TEST_F(SinkTest, NeverMakesAFile) {
  EXPECT_ERROR(disks_->Receive(At("absent"), expectation_), kNotFound, "");
}

class CompressionTest : public SinkTest, public ::testing::WithParamInterface<const char*> {
 protected:
  static std::string Pack(std::string bytes) { return Tool({GetParam(), "-1"}, std::move(bytes)); }
};

TEST_P(CompressionTest, DecompressesHoweverThePiecesFall) {
  const std::string packed = Pack(disk_);
  for (const size_t piece_size : {size_t{5}, size_t{4096}, packed.size()}) {
    EXPECT_TRUE(Must(Receive(packed, piece_size)) == disk_) << piece_size;
  }
}

TEST_P(CompressionTest, TakesSeveralStreamsAndPadding) {
  EXPECT_EQ(Must(Receive(Pack("first ") + Pack("second") + std::string(8, '\0'), 1)), "first second");
}

TEST_P(CompressionTest, RefusesACutOrDamagedFile) {
  std::string packed = Pack(disk_);
  EXPECT_ERROR(Receive(packed.substr(0, packed.size() - 1)), kInvalidArgument, "cut short");
  packed[packed.size() / 4] ^= 1;
  EXPECT_ERROR(Receive(packed), kInvalidArgument, "cannot be decompressed");
}

TEST_P(CompressionTest, StopsABombAtTheLimit) {
  EXPECT_ERROR(Receive(Pack(std::string(9 * kMiB, 'x'))), kOutOfRange,
               "once decompressed: the image is larger than the test's limit");
  EXPECT_LE(std::filesystem::file_size(At("received")), 8U * kMiB);
}

INSTANTIATE_TEST_SUITE_P(Programs, CompressionTest, ::testing::Values("gzip", "xz", "zstd"));

}  // namespace
}  // namespace tutti::images
