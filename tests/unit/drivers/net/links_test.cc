#include "drivers/net/links.h"

#include <gtest/gtest.h>

namespace tutti::net {
namespace {

TEST(LinkDump, AnEntryThatIsCutShortIsNotReadPastItsEnd) {
  const std::vector<uint8_t> reply(3, 1);
  EXPECT_EQ(ParseLink(reply).name, "");
  EXPECT_FALSE(ParseLinkAddress(reply).has_value());
  EXPECT_FALSE(ParseIpv4Route(reply).has_value());
}

}  // namespace
}  // namespace tutti::net
