// The pure parts of the HTTP server.
#include "api/http/byte_range.h"
#include "api/http/connection_table.h"
#include "api/http/message.h"
#include "api/http/response_head.h"
#include "testing/status.h"

namespace tutti::http {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(ParseTargetTest, DecodesPathAndQuery) {
  Request request;
  ASSERT_OK(ParseTarget("/a%20b+c?x=1+2%2B3&&flag&x=a=b", request));
  EXPECT_EQ(request.path, "/a b+c");
  EXPECT_EQ(request.raw_path, "/a%20b+c");
  EXPECT_EQ(request.query, (Fields{{"x", "1 2+3"}, {"flag", ""}, {"x", "a=b"}}));
}

TEST(ParseTargetTest, RefusesMalformedTargets) {
  Request request;
  EXPECT_ERROR(ParseTarget("/?a=%4", request), kInvalidArgument, "%25");
  EXPECT_ERROR(ParseTarget("/a%00", request), kInvalidArgument, "NUL");
  EXPECT_ERROR(ParseTarget("*", request), kInvalidArgument, "start with /");
}

TEST(ResolveRangeTest, FollowsTheStandard) {
  using Kind = ByteRange::Kind;
  EXPECT_EQ(ResolveRange("bytes=2-4", 10), (ByteRange{Kind::kPart, 2, 3}));
  EXPECT_EQ(ResolveRange("bytes=2-", 10), (ByteRange{Kind::kPart, 2, 8}));
  EXPECT_EQ(ResolveRange("bytes=2-99", 10), (ByteRange{Kind::kPart, 2, 8}));
  EXPECT_EQ(ResolveRange("bytes=-3", 10), (ByteRange{Kind::kPart, 7, 3}));
  EXPECT_EQ(ResolveRange("bytes=-30", 10), (ByteRange{Kind::kPart, 0, 10}));
  for (const char* header : {"bytes=10-", "bytes=-0"}) {
    EXPECT_EQ(ResolveRange(header, 10).kind, Kind::kUnsatisfiable) << header;
  }
  for (const char* header : {"", "bytes=-", "bytes=4-2", "bytes=0-1,4-5", "lines=1-2", "bytes=x-"}) {
    EXPECT_EQ(ResolveRange(header, 10), (ByteRange{Kind::kWhole, 0, 10})) << header;
  }
}

TEST(ResponseHeadTest, AValueCannotStartAHeader) {
  EXPECT_THAT(FormatResponseHead(200, {{"X", "a\r\nSet-Cookie: b"}}), HasSubstr("\r\nX: aSet-Cookie: b\r\n"));
}

class ConnectionTableTest : public testing::Test {
 protected:
  // The first letter of `name` is the client.
  bool Admit(const std::string& name, bool waiting) {
    const auto id = table_.Admit(name.substr(0, 1), [this, name] { closed_.push_back(name); });
    if (id) table_.SetWaiting(*id, waiting);
    return id.has_value();
  }

  ConnectionTable table_{3};
  std::vector<std::string> closed_;
};

TEST_F(ConnectionTableTest, AFloodEvictsOnlyItself) {
  ASSERT_TRUE(Admit("a1", true));
  for (const char* name : {"b1", "b2", "b3", "b4"}) EXPECT_TRUE(Admit(name, true));
  EXPECT_THAT(closed_, ElementsAre("b1", "b2"));
}

TEST_F(ConnectionTableTest, IdleConnectionsGoBeforeBusyOnes) {
  ASSERT_TRUE(Admit("a1", false) && Admit("a2", true) && Admit("a3", false));
  EXPECT_TRUE(Admit("a4", false));
  EXPECT_THAT(closed_, ElementsAre("a2"));
}

TEST_F(ConnectionTableTest, ABusyClientYieldsOnlyWhatExceedsAFairShare) {
  ASSERT_TRUE(Admit("a1", false) && Admit("a2", false) && Admit("a3", false));
  EXPECT_FALSE(Admit("a4", false));
  EXPECT_THAT(closed_, IsEmpty());
  EXPECT_TRUE(Admit("b1", false));
  EXPECT_FALSE(Admit("b2", false));
  EXPECT_THAT(closed_, ElementsAre("a3"));
}

}  // namespace
}  // namespace tutti::http
