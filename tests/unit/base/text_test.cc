#include "base/crypto.h"
#include "base/strings.h"
#include "base/units.h"
#include "testing/status.h"

namespace tutti {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

TEST(Sizes, AreBinaryUnlessTheyEndInAPlainB) {
  for (const char* text : {"10G", "10GiB", "10g", " 10 gib ", "10240M", "10737418240"})
    EXPECT_EQ(Must(ParseSize(text)), 10 * kGiB) << text;
  EXPECT_EQ(Must(ParseSize("10GB")), 10'000'000'000);
  EXPECT_EQ(Must(ParseSize("1.5G")), 1536 * kMiB);
}

TEST(Sizes, NameWhatIsWrong) {
  EXPECT_ERROR(ParseSize("10X"), kInvalidArgument, "unknown unit \"X\"");
  EXPECT_ERROR(ParseSize("1,5G"), kInvalidArgument, "unknown unit");
  EXPECT_ERROR(ParseSize("-1G"), kInvalidArgument, "not a size");
  EXPECT_ERROR(ParseSize(""), kInvalidArgument, "not a size");
  EXPECT_ERROR(ParseSize("1.5"), kInvalidArgument, "whole number");
  EXPECT_ERROR(ParseSize("99999999T"), kInvalidArgument, "too large");
}

TEST(Sizes, AreShownInTheLargestUnit) {
  EXPECT_EQ(FormatSize(1023), "1023 B");
  EXPECT_EQ(FormatSize(512 * kMiB), "512 MiB");
  EXPECT_EQ(FormatSize(1536 * kMiB), "1.5 GiB");
}

TEST(Durations, AreReadAndShown) {
  EXPECT_EQ(Must(ParseDuration("1h30m")), 90min);
  EXPECT_EQ(Must(ParseDuration("45")), 45s);
  EXPECT_EQ(Must(ParseDuration("500ms")), 500ms);
  for (const char* text : {"", "h", "1h30", "1w", "-5", "1.5h"})
    EXPECT_ERROR(ParseDuration(text), kInvalidArgument, "not a duration") << text;
  EXPECT_ERROR(ParseDuration("99999999d"), kInvalidArgument, "100 years");
  EXPECT_EQ(FormatDuration(76h), "3d4h");
  EXPECT_EQ(FormatDuration(45s), "45s");
}

TEST(Text, IsTheSameHoweverItWasSaved) {
  for (const std::string& saved : {"a\n\xC3\xA9"s,
                                   "\xEF\xBB\xBF"
                                   "a\r\n\xC3\xA9"s,
                                   "a\r\xC3\xA9"s,
                                   "\xFF\xFE"
                                   "a\0\r\0\n\0\xE9\0"s,
                                   "\xFE\xFF\0a\0\n\0\xE9"s, "a\0\n\0\xE9\0"s}) {
    EXPECT_EQ(Must(DecodeText(saved)), "a\n\xC3\xA9");
  }
  EXPECT_EQ(Must(DecodeText("\xFF\xFE\x3D\xD8\x00\xDE"s)), "\xF0\x9F\x98\x80");
  EXPECT_ERROR(DecodeText("fine\ncaf\xE9"), kInvalidArgument, "line 2");
}

TEST(Text, CannotForgeALogLineOrATerminalCommand) {
  EXPECT_EQ(Printable("a\nb\x1b[2J\xFF\xC3\xA9"), "a\\nb\\x1b[2J\\xff\xC3\xA9");
  EXPECT_EQ(Abbreviate("abcdef", 3), "abc...");
}

TEST(Text, Splits) {
  EXPECT_THAT(Split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(Words("  a \t b\n"), ElementsAre("a", "b"));
  EXPECT_EQ(ParseInt("12x"), std::nullopt);
}

TEST(Encodings, AgreeWithKnownValuesAndRefuseDamage) {
  EXPECT_EQ(Base64Encode("foob"), "Zm9vYg==");
  EXPECT_EQ(Base64Decode("-_8", Base64::kUrlSafe), "\xFB\xFF");
  EXPECT_EQ(Base64Decode("Zm9v!"), std::nullopt);
  EXPECT_EQ(HexDecode("abc"), std::nullopt);
  EXPECT_EQ(UrlEncode("a b/\xC3\xA9"), "a%20b%2F%C3%A9");
  EXPECT_EQ(UrlDecode("a%20b%2f"), "a b/");
  EXPECT_EQ(UrlDecode("100%"), std::nullopt);
  EXPECT_EQ(HexEncode(Sha256("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_TRUE(IsUuid(NewUuid()));
}

}  // namespace
}  // namespace tutti
