#include "drivers/net/settings.h"

#include "base/interface_name.h"
#include "drivers/net/helpers.h"
#include "drivers/net/host.h"
#include "drivers/net/layout.h"

namespace tutti::net {
namespace {

std::string UplinkError(std::string_view mode, const std::vector<std::string>& addresses = {},
                        const std::vector<std::string>& gateways = {}) {
  return MessageOf(Uplink::Parse(mode, addresses, gateways).status());
}

TEST(Uplink, PutsTheIpv4AddressOfABridgeFirst) {
  const auto uplink =
      Uplink::Parse("bridge:br0", {"2001:db8::5/64", "192.0.2.10/24"}, {"192.0.2.1", "fe80::1"});
  ASSERT_TRUE(uplink.ok()) << uplink.status();
  EXPECT_EQ(uplink->ToString(), "bridge:br0 as 192.0.2.10/24 as 2001:db8::5/64 via 192.0.2.1 via fe80::1");
}

TEST(Uplink, RefusalsNameTheFlagAndTheCure) {
  EXPECT_THAT(UplinkError("eth0"), HasSubstr("none, nat or bridge:IFACE"));
  EXPECT_THAT(UplinkError("bridge:"), HasSubstr("not the name of a network device"));
  EXPECT_THAT(UplinkError("bridge:a/b", {"192.0.2.10/24"}), HasSubstr("not the name of a network device"));
  EXPECT_THAT(UplinkError("bridge:br0"), HasSubstr("--uplink-address 192.0.2.10/24"));
  EXPECT_THAT(UplinkError("bridge:br0", {"192.0.2.10"}), HasSubstr("needs a prefix length"));
  EXPECT_THAT(UplinkError("bridge:br0", {"192.0.2.10/33"}), HasSubstr("from 1 to 32"));
  EXPECT_THAT(UplinkError("bridge:br0", {"192.0.2.10/24"}, {"192.0.3.1"}), HasSubstr("not in the subnet"));
  EXPECT_THAT(UplinkError("nat", {"192.0.2.10/24"}), HasSubstr("only to --uplink bridge"));
}

TEST(Layout, ADaemonKnowsOnlyItsOwnLinks) {
  const Settings ours{.instance = "ab123"};
  const std::string name = EdgeLinkName(ours, 0xffffffff);
  EXPECT_TRUE(CheckInterfaceName(name).ok());
  EXPECT_EQ(NetworkOfEdgeLink(ours, name), 0xffffffff);
  EXPECT_EQ(NetworkOfEdgeLink({.instance = "ab124"}, name), std::nullopt);
  EXPECT_EQ(NetworkOfEdgeLink(ours, "ttab123up"), std::nullopt);
}

TEST(Layout, DerivesLinkLocalAddressesAsCardsDo) {
  EXPECT_EQ(LinkLocalOf(*MacAddress::Parse("52:54:00:12:34:56")), Ip("fe80::5054:ff:fe12:3456"));
}

TEST(Resolvers, LeavesOutThoseThatOnlyTheHostCanReach) {
  EXPECT_THAT(ParseResolvers("# nameserver 192.0.2.9\nnameserver 127.0.0.53\nnameserver\t192.0.2.1 # ours\r\n"
                             "nameserver fe80::1%eth0\nnameserver ::1\nsearch lab\nnameserver 2001:db8::1"),
              ElementsAre(Ip("192.0.2.1"), Ip("2001:db8::1")));
}

}  // namespace
}  // namespace tutti::net
