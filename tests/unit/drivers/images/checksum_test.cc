#include "drivers/images/checksum.h"

#include "base/strings.h"
#include "testing/status.h"

namespace tutti::images {
namespace {

std::string AsUtf16(std::string_view ascii) {
  std::string encoded = "\xff\xfe";
  for (const char c : ascii) encoded += std::string{c, '\0'};
  return encoded;
}

TEST(FindChecksum, ReadsListsAsPublishersAndEditorsWriteThem) {
  const std::string wanted(64, 'a');
  const std::string others = std::string(64, 'b') + "  my disk.img.manifest\n";
  const std::string plain = others + wanted + "  my disk.img\n";
  for (const std::string& list : {plain, "\xef\xbb\xbf" + ReplaceAll(plain, "\n", "\r\n"), AsUtf16(plain),
                                  others + wanted + " *my disk.img",
                                  others + ToUpper(wanted) + "\t./images/my disk.img \n", wanted + "\n",
                                  "-----BEGIN PGP SIGNED MESSAGE-----\n\n# 3 bytes\nSHA256 (my disk.img) = " +
                                      wanted + "\n" + others}) {
    EXPECT_EQ(Must(FindChecksum(list, "my disk.img")), "sha256:" + wanted) << list;
  }
  EXPECT_EQ(Must(FindChecksum(wanted + wanted + "  a", "a")), "sha512:" + wanted + wanted);
}

TEST(FindChecksum, SaysWhenTheFileIsNotListed) {
  for (const std::string& list : {std::string(64, 'a') + "  other.img", std::string(32, 'a') + "  disk.img",
                                  std::string("<html>"), std::string("SHA256 (disk.img)"), std::string()}) {
    EXPECT_ERROR(FindChecksum(list, "disk.img"), kInvalidArgument, "no SHA-256 or SHA-512 for \"disk.img\"");
  }
}

}  // namespace
}  // namespace tutti::images
