#include "cloud/storage/locations.h"

#include "base/strings.h"
#include "testing/status.h"

namespace tutti::storage {
namespace {

StatusOr<std::string> Url(std::string text) {
  RETURN_IF_ERROR(NormaliseUrl(text, "url"));
  return text;
}

StatusOr<std::string> Checksum(std::string text) {
  RETURN_IF_ERROR(NormaliseChecksum(text));
  return text;
}

TEST(NormaliseUrl, TakesWhatPeoplePaste) {
  EXPECT_EQ(Must(Url(" HTTPS://example.test/My Disk.img?a=b@c\r\n")),
            "https://example.test/My%20Disk.img?a=b@c");
  EXPECT_EQ(Must(Url("File:///srv/disk")), "file:///srv/disk");
}

TEST(NormaliseUrl, RefusesTheRestWithoutEchoingAPassword) {
  EXPECT_ERROR(Url("example.test/disk"), kInvalidArgument, "must begin with");
  EXPECT_ERROR(Url("ftp://example.test/disk"), kInvalidArgument, "must begin with");
  for (const char* url : {"http://", "http:///disk", "file://host/disk", "http://example.test/a\nb"}) {
    EXPECT_ERROR(Url(url), kInvalidArgument, "is not like") << url;
  }
  const Status refused = Url("https://me:hunter2@example.test/").status();
  EXPECT_ERROR(refused, kInvalidArgument, "password");
  EXPECT_THAT(MessageOf(refused), ::testing::Not(::testing::HasSubstr("hunter2")));
}

TEST(NormaliseChecksum, GivesOneFormForEverySpelling) {
  const std::string hex(64, 'f');
  for (const std::string& text :
       {hex, "SHA256:" + ToUpper(hex), "sha-256: " + hex + "\r\n", hex + "  disk.img"}) {
    EXPECT_EQ(Must(Checksum(text)), "sha256:" + hex) << text;
  }
  EXPECT_EQ(Must(Checksum(hex + hex)), "sha512:" + hex + hex);
  for (const std::string& text :
       {"sha512:" + hex, hex.substr(1), std::string(64, 'g'), std::string("sha256:")}) {
    EXPECT_ERROR(Checksum(text), kInvalidArgument, "hexadecimal digits") << text;
  }
}

}  // namespace
}  // namespace tutti::storage
