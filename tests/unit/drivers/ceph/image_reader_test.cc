#include "drivers/ceph/image_reader.h"

#include <cstdlib>

#include "base/units.h"
#include "testing/status.h"

namespace tutti::ceph {
namespace {

// Puts a script in rbd's place.
class ImageReaderTest : public ::testing::Test {
 protected:
  ImageReaderTest() { setenv("PATH", folder_.path().c_str(), 1); }
  ~ImageReaderTest() override { setenv("PATH", path_.c_str(), 1); }

  StatusOr<int64_t> FirstData(std::string_view size, std::string_view extent) {
    const std::string script = fmt::format(R"(#!/bin/sh
case "$*" in *info*) echo '{{"size": {}}}' ;; *) echo '{} data' ;; esac
)",
                                           size, extent);
    RETURN_IF_ERROR(WriteFile(folder_.path() / "rbd", script, 0700));
    ASSIGN_OR_RETURN(const std::unique_ptr<images::DiskReader> reader, OpenImageReader({.name = "a"}));
    return reader->NextData(0, kGiB);
  }

  const std::string path_ = std::getenv("PATH");
  TemporaryDirectory folder_ = Must(TemporaryDirectory::Make());
};

TEST_F(ImageReaderTest, AnExtentEndsWithTheImage) {
  EXPECT_EQ(Must(FirstData("1073741824", "8388608 9223372036854775807")), 8 * kMiB);
  EXPECT_EQ(Must(FirstData("1073741824", "9223372036854775807 1")), kGiB);
}

TEST_F(ImageReaderTest, AnImpossibleSizeIsRefused) {
  for (const char* size : {"-1", "1e30"})
    EXPECT_ERROR(FirstData(size, "0 1"), kUnavailable, "impossible size");
}

}  // namespace
}  // namespace tutti::ceph
