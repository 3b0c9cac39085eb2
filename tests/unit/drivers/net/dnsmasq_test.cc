#include "drivers/net/dnsmasq.h"

#include "drivers/net/helpers.h"

namespace tutti::net {
namespace {

class DnsmasqFilesTest : public ::testing::Test {
 protected:
  DnsmasqFiles Files() const { return DnsmasqFiles::For(plan_, "/run/n", {Ip("192.0.2.53")}); }

  NetworkPlan plan_{
      .mtu = 1400,
      .subnets = {{Net("10.0.0.0/22"), Ip("10.0.0.1")}, {Net("fd00::/64"), Ip("fd00::1")}},
      .dns_domain = "lab",
      .ports = {
          {.mac = {{2, 0, 0, 0, 0, 9}}, .addresses = {Ip("10.0.0.2"), Ip("fd00::2")}, .dns_name = "web"}}};
};

TEST_F(DnsmasqFilesTest, FixesEachPortsAddressesAndName) {
  EXPECT_EQ(Files().leases, "02:00:00:00:00:09,10.0.0.2,[fd00::2]\n");
  EXPECT_EQ(Files().names, "10.0.0.2 web.lab web\nfd00::2 web.lab web\n");
  EXPECT_EQ(Files().resolvers, "server=192.0.2.53\n");
  EXPECT_THAT(Files().config, HasSubstr("dhcp-range=10.0.0.0,static,255.255.252.0,"));
}

TEST_F(DnsmasqFilesTest, AnIsolatedNetworkOffersNoDefaultRoute) {
  EXPECT_THAT(Files().config, Not(HasSubstr("option:router")));
  plan_.isolated = true;
  EXPECT_THAT(Files().config, HasSubstr("dhcp-option=option:router\n"));
  EXPECT_THAT(Files().config, HasSubstr("ra-param=lan,mtu:1400,600,0\n"));
}

TEST_F(DnsmasqFilesTest, RestartsOnlyWhenALeaseGoesOrTheOptionsChange) {
  const DnsmasqFiles one = Files();
  plan_.ports.insert(plan_.ports.begin(),
                     {.mac = {{2, 0, 0, 0, 0, 10}}, .addresses = {Ip("10.0.0.3")}, .dns_name = "db"});
  plan_.ports.back().dns_name = "www";
  const DnsmasqFiles two = Files();
  EXPECT_FALSE(two.NeedsRestartFrom(one));
  EXPECT_TRUE(one.NeedsRestartFrom(two));
  plan_.dns_domain = "office";
  EXPECT_TRUE(Files().NeedsRestartFrom(two));
}

}  // namespace
}  // namespace tutti::net
