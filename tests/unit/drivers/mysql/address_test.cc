#include "drivers/mysql/session.h"
#include "testing/status.h"

namespace tutti::mysql {
namespace {

TEST(DatabaseAddress, IsASocketOrOnLoopback) {
  EXPECT_EQ(Must(Address::Parse("/run/db/socket")).socket, "/run/db/socket");
  EXPECT_EQ(Must(Address::Parse("127.0.0.1:3307")).port, 3307);
  EXPECT_EQ(Must(Address::Parse("[::1]:3306")).host, "::1");
  for (const char* far : {"192.0.2.1:3306", "db.example:3306", "0.0.0.0:3306"})
    EXPECT_ERROR(Address::Parse(far), kInvalidArgument, "in the clear") << far;
  EXPECT_ERROR(Address::Parse("127.0.0.1"), kInvalidArgument, "IP:PORT");
}

}  // namespace
}  // namespace tutti::mysql
