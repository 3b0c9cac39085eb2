#pragma once

#include <gmock/gmock.h>

#include "drivers/net/plan.h"

namespace tutti::net {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

inline IpAddress Ip(std::string_view text) { return IpAddress::Parse(text).value(); }
inline Cidr Net(std::string_view text) { return Cidr::Parse(text).value(); }

}  // namespace tutti::net
