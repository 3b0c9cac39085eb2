#include "cloud/network/fixture.h"

namespace tutti::network {
namespace {

using v1::FloatingIp;
using v1::Network;
using v1::Port;
using v1::PortForward;
using v1::SecurityGroup;

class EdgeRulesTest : public NetworkRulesTest {
 protected:
  EdgeRulesTest() {
    Must(Make<Port>("web", "network: 'lab'"));
    Must(Make<Network>("annex", ""));
    Must(Make<Port>("far", "network: 'annex'"));
  }

  StatusOr<PortForward> Forward(const std::string& name, const std::string& spec) {
    return Make<PortForward>(name, "port: 'web' target_port: 80 " + spec);
  }
};

TEST(AddressPool, TakesAddressesRangesAndBlocks) {
  EXPECT_EQ(Must(ParseAddressPool({"192.0.2.8/30", "192.0.2.1", "192.0.2.11 - 192.0.2.12"})).size(), 6U);
  EXPECT_ERROR(ParseAddressPool({"2001:db8::/120"}), kInvalidArgument, "IPv4");
  EXPECT_ERROR(ParseAddressPool({"10.0.0.0/8"}), kInvalidArgument, "at most");
  EXPECT_ERROR(ParseAddressPool({"192.0.2.9-192.0.2.1"}), kInvalidArgument, "ends before");
}

TEST_F(EdgeRulesTest, SecurityRulesAreChecked) {
  const std::map<std::string, std::string> causes = {
      {"ports: '22'", "TCP or UDP"},
      {"protocol: TCP ports: '0'", "from 1 to 65535"},
      {"protocol: TCP ports: '90-80'", "from 1 to 65535"},
      {"protocol: TCP ports: '80,443'", "spec.ingress[1]"},
      {"cidr: '10.0.0.0/8' same_group: true", "only one of"},
      {"cidr: 'campus'", "campus"},
  };
  for (const auto& [rule, cause] : causes) {
    EXPECT_ERROR(Make<SecurityGroup>("bad", "ingress {} ingress {" + rule + "}"), kInvalidArgument, cause)
        << rule;
  }
}

TEST_F(EdgeRulesTest, AnEgressRuleRestrictsEgress) {
  EXPECT_FALSE(Must(Make<SecurityGroup>("web", "ingress {}")).spec().restrict_egress());
  EXPECT_TRUE(Must(Change<SecurityGroup>("web", "egress { protocol: ICMP }")).spec().restrict_egress());
  EXPECT_ERROR(Change<SecurityGroup>("web", "restrict_egress: false"), kInvalidArgument, "clear those");
}

TEST_F(EdgeRulesTest, FloatingIpsComeFromThePoolOnce) {
  EXPECT_ERROR(Make<FloatingIp>("a", "address: '192.0.2.1'"), kInvalidArgument, "not in the operator's pool");
  Must(Make<FloatingIp>("a", "address: '192.0.2.100'"));
  EXPECT_ERROR(Make<FloatingIp>("blue/b", "address: '192.0.2.100'"), kAlreadyExists, "is taken");
  EXPECT_EQ(Must(Make<FloatingIp>("blue/b", "")).spec().address(), "192.0.2.101");
  EXPECT_ERROR(Make<FloatingIp>("c", ""), kResourceExhausted, "all 2 floating IPs");
  policy_.floating_ips.clear();
  EXPECT_ERROR(Make<FloatingIp>("c", ""), kFailedPrecondition, "--floating-ips");
}

TEST_F(EdgeRulesTest, AFloatingIpFollowsItsPortUnlessForwardsHoldIt) {
  EXPECT_EQ(Must(Make<FloatingIp>("a", "port: 'far'")).spec().network(), "annex");
  EXPECT_ERROR(Make<FloatingIp>("b", "port: 'far'"), kFailedPrecondition, "has a floating IP already");
  EXPECT_ERROR(Make<FloatingIp>("b", "port: 'web' network: 'annex'"), kInvalidArgument,
               "not on spec.network");
  EXPECT_ERROR(Forward("f", "floating_ip: 'a'"), kFailedPrecondition, "leads to network annex");
  EXPECT_EQ(Must(Change<FloatingIp>("a", "port: 'web'")).spec().network(), "lab");
  EXPECT_EQ(Must(Forward("f", "floating_ip: 'a' external_port: 22")).status().endpoint(), "192.0.2.100:22");
  EXPECT_ERROR(Change<FloatingIp>("a", "port: 'far'"), kFailedPrecondition, "port-forward red/f");
}

TEST_F(EdgeRulesTest, AForwardTakesAnUnusedFloatingIpToItsNetwork) {
  Must(Make<FloatingIp>("a", ""));
  Must(Forward("f", "floating_ip: 'a'"));
  EXPECT_EQ(Must(cloud_.Get<FloatingIp>(Red<FloatingIp>("a"))).spec().network(), "lab");
}

TEST_F(EdgeRulesTest, AnyFreePortIsFreeForBothProtocolsAndOfHostPrograms) {
  policy_.is_host_port_free = [](bool udp, int port) { return udp || port != 21001; };
  Must(Forward("udp", "protocol: UDP external_port: 21000"));
  EXPECT_EQ(Must(Forward("game", "protocol: TCP_AND_UDP")).status().endpoint(), "cloud.example:21002");
  EXPECT_ERROR(Forward("more", "protocol: TCP_AND_UDP"), kResourceExhausted, "no free port");
  EXPECT_EQ(Must(Forward("tcp", "")).spec().external_port(), 21000);
  EXPECT_ERROR(Forward("more", "protocol: UDP external_port: 21002"), kAlreadyExists, "forwarded already");
  EXPECT_ERROR(Forward("more", "external_port: 21001"), kFailedPrecondition, "a program on the host");
}

TEST_F(EdgeRulesTest, OnlyAnAdministratorForwardsOutsideTheRange) {
  EXPECT_ERROR(Forward("ssh", "external_port: 22"), kPermissionDenied, "21000-21002");
  EXPECT_OK(cloud_.Create(Described<PortForward>("web", "port: 'web' target_port: 80 external_port: 80")));
}

TEST_F(EdgeRulesTest, AWayInNeedsAnUplinkAndIpv4) {
  EXPECT_ERROR(Make<PortForward>("f", "port: 'web'"), kInvalidArgument, "spec.target_port");
  EXPECT_ERROR(Make<PortForward>("blue/f", "port: 'red/web' target_port: 80"), kNotFound, "web");
  Must(Make<Network>("six", "ipv6_cidr: 'fd00:6::/64'"));
  Must(Make<Port>("six", "network: 'six'"));
  EXPECT_ERROR(Make<FloatingIp>("a", "port: 'six'"), kFailedPrecondition, "no IPv4 range");
  Must(Change<Network>("annex", "isolated: true"));
  EXPECT_ERROR(Make<FloatingIp>("a", "port: 'far'"), kFailedPrecondition, "isolated");

  Must(Forward("f", ""));
  EXPECT_ERROR(Change<Network>("lab", "isolated: true"), kFailedPrecondition, "1 port forwards");
  EXPECT_ERROR(Change<PortForward>("f", "port: 'far'"), kFailedPrecondition, "another network");
  policy_.has_uplink = false;
  EXPECT_ERROR(Forward("g", ""), kFailedPrecondition, "--uplink nat");
}

}  // namespace
}  // namespace tutti::network
