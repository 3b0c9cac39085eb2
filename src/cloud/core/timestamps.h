#pragma once

#include <google/protobuf/timestamp.pb.h>

#include <algorithm>
#include <cstdint>

#include "base/clock.h"

namespace tutti::core {

inline google::protobuf::Timestamp ToTimestamp(Time time) {
  google::protobuf::Timestamp stamp;
  stamp.set_seconds(ToUnixSeconds(time));
  stamp.set_nanos(static_cast<int32_t>((time - FromUnixSeconds(stamp.seconds())).count()));
  return stamp;
}

// As far from 1970 as a Time reaches, less room for any value of `nanos`.
inline constexpr int64_t kFarthestSecond = INT64_MAX / 1'000'000'000 - 3;

// Seconds beyond the years 1677 to 2262 are clamped.
inline Time FromTimestamp(const google::protobuf::Timestamp& stamp) {
  return FromUnixSeconds(std::clamp<int64_t>(stamp.seconds(), -kFarthestSecond, kFarthestSecond)) +
         Duration(stamp.nanos());
}

}  // namespace tutti::core
