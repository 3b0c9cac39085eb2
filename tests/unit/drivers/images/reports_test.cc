// What qemu-img prints, when an image has made it say anything at all.
#include "drivers/images/chain_reader.h"
#include "drivers/images/qemu_img.h"
#include "testing/status.h"

namespace tutti::images {
namespace {

TEST(QemuImgReports, APercentageIsAtMost100) {
  EXPECT_EQ(ParsePercentage("    (1.00/100%)\r    (12.34/100%)\r").value_or(-1), 12);
  EXPECT_FALSE(ParsePercentage("(9223372036854775807.00/100%)").has_value());
}

TEST(QemuImgReports, AnExtentEndsWithTheRangeThatWasAskedFor) {
  const std::vector<Extent> extents = Must(
      ParseExtents(R"([{"start": 0, "length": 9000, "depth": 1, "data": true, "offset": 512}])", 2, 0, 4096));
  EXPECT_EQ(extents.front().end, 4096);
  EXPECT_EQ(extents.front().file, 1);
  EXPECT_EQ(extents.front().shift, 512);
}

TEST(QemuImgReports, AnImpossibleExtentIsDamage) {
  for (const char* map : {R"([{"start": 0, "length": 1e30}])", R"([{"start": 512, "length": 512}])",
                          R"([{"start": 0, "length": 512, "depth": 2, "data": true, "offset": 0}])"}) {
    EXPECT_ERROR(ParseExtents(map, 2, 0, 4096), kDataLoss, "damaged at offset 0");
  }
}

}  // namespace
}  // namespace tutti::images
