#pragma once

#include <google/protobuf/timestamp.pb.h>

#include "base/clock.h"

namespace tutti::core {

inline google::protobuf::Timestamp ToTimestamp(Time time) {
  google::protobuf::Timestamp stamp;
  stamp.set_seconds(ToUnixSeconds(time));
  stamp.set_nanos(static_cast<int32_t>((time - FromUnixSeconds(stamp.seconds())).count()));
  return stamp;
}

inline Time FromTimestamp(const google::protobuf::Timestamp& stamp) {
  return FromUnixSeconds(stamp.seconds()) + Duration(stamp.nanos());
}

}  // namespace tutti::core
