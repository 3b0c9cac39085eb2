// The guard is a pure function: nothing here is dialled.
#include "drivers/images/address_guard.h"

#include "testing/status.h"

namespace tutti::images {
namespace {

IpAddress Ip(std::string_view text) { return Must(IpAddress::Parse(text)); }

TEST(AddressGuard, RefusesTheHostAndItsLinksInEveryDisguise) {
  const AddressGuard guard{.host_addresses = {Ip("192.0.2.1"), Ip("2001:db8::1")}};
  for (const char* address :
       {"127.0.0.1", "127.9.9.9", "0.0.0.0", "::", "::1", "169.254.1.2", "fe80::1", "224.0.0.1", "ff02::1",
        "192.0.2.1", "2001:db8::1", "::ffff:127.0.0.1", "::ffff:192.0.2.1", "::127.0.0.1",
        "64:ff9b::169.254.1.2", "2002:7f00:1::", "fd00:ec2::1"}) {
    EXPECT_ERROR(guard.Check(Ip(address)), kPermissionDenied, "--fetch-allow") << address;
  }
  for (const char* address :
       {"192.0.2.2", "10.0.0.1", "2001:db8::2", "::ffff:192.0.2.2", "64:ff9b::192.0.2.2"}) {
    EXPECT_OK(guard.Check(Ip(address))) << address;
  }
}

TEST(AddressGuard, AnAllowedRangeOpensOnlyItself) {
  const AddressGuard guard{.host_addresses = {Ip("192.0.2.1")},
                           .allowed = {Must(Cidr::Parse("127.0.1.0/24")), Must(Cidr::Parse("192.0.2.1/32"))}};
  EXPECT_OK(guard.Check(Ip("127.0.1.5")));
  EXPECT_OK(guard.Check(Ip("192.0.2.1")));
  EXPECT_ERROR(guard.Check(Ip("127.0.0.1")), kPermissionDenied, "loopback");
}

}  // namespace
}  // namespace tutti::images
