#include "cloud/core/timestamps.h"

#include <gtest/gtest.h>

namespace tutti::test {
namespace {

TEST(Timestamps, OnesOutOfRangeAreClamped) {
  const Time ordinary = FromUnixSeconds(1'800'000'000) + 5ns;
  google::protobuf::Timestamp stamp = core::ToTimestamp(ordinary);
  EXPECT_TRUE(core::FromTimestamp(stamp) == ordinary);

  stamp.set_seconds(INT64_MAX);
  stamp.set_nanos(INT32_MAX);
  EXPECT_GT(ToUnixSeconds(core::FromTimestamp(stamp)), 9'000'000'000);

  stamp.set_seconds(INT64_MIN);
  stamp.set_nanos(INT32_MIN);
  EXPECT_LT(ToUnixSeconds(core::FromTimestamp(stamp)), -9'000'000'000);
}

}  // namespace
}  // namespace tutti::test
