#include "cloud/network/networks.h"

#include "cloud/network/fixture.h"

namespace tutti::network {
namespace {

using v1::Network;
using v1::Port;

TEST_F(NetworkRulesTest, ANetworkGetsDefaultsInCanonicalForm) {
  const Network plain = Must(Make<Network>("plain", ""));
  EXPECT_EQ(plain.spec().ShortDebugString(),
            R"(ipv4_cidr: "10.77.0.0/22" ipv4_gateway: "10.77.0.1" mtu: 1500 dns_domain: "internal")");
  EXPECT_TRUE(plain.status().has_uplink());
  const Network six =
      Must(Make<Network>("six", "ipv6_cidr: ' FD00:0:0:6::/64' dns_domain: 'Lab.Example.' isolated: true"));
  EXPECT_EQ(
      six.spec().ShortDebugString(),
      R"(ipv6_cidr: "fd00:0:0:6::/64" ipv6_gateway: "fd00:0:0:6::1" mtu: 1500 dns_domain: "lab.example" isolated: true)");
  EXPECT_FALSE(six.status().has_uplink());
}

TEST_F(NetworkRulesTest, ABadNetworkIsRefusedWithItsCause) {
  const std::map<std::string, std::string> causes = {
      {"ipv4_cidr: '10.0.0.5/24'", "10.0.0.0/24"},
      {"ipv4_cidr: '10.0.0.0/33'", "spec.ipv4_cidr"},
      {"ipv4_cidr: '10.0.0.0/31'", "from /8 to /30"},
      {"ipv4_cidr: 'fd00::/64'", "other family"},
      {"ipv6_cidr: 'fd00::/48'", "from /64 to /126"},
      {"ipv4_cidr: '127.1.0.0/24'", "reserved"},
      {"ipv4_cidr: '198.0.0.0/8'", "198.19.0.0/16"},
      {"ipv6_cidr: 'fe80::/64'", "reserved"},
      {"ipv4_cidr: '10.0.0.0/24' ipv4_gateway: '10.0.0.255'", "10.0.0.1 to 10.0.0.254"},
      {"ipv6_gateway: 'fd00::1'", "needs spec.ipv6_cidr"},
      {"mtu: 9001", "from 576 to 9000"},
      {"ipv6_cidr: 'fd00::/64' mtu: 1000", "from 1280"},
      {R"(dns_domain: 'a\ndhcp-script=x')", "spec.dns_domain"},
      {"dns_domain: '.'", "spec.dns_domain"},
  };
  for (const auto& [spec, cause] : causes)
    EXPECT_ERROR(Make<Network>("bad", spec), kInvalidArgument, cause) << spec;
}

TEST_F(NetworkRulesTest, OnlyAnAdministratorMakesAnExternalOrSharedNetwork) {
  EXPECT_ERROR(Make<Network>("campus", "bridge: 'br0'"), kPermissionDenied, "bridge");
  EXPECT_ERROR(Make<Network>("campus", "shared: true"), kPermissionDenied, "shared");
  EXPECT_ERROR(cloud_.Create(Described<Network>("campus", "bridge: 'br 0'")), kInvalidArgument,
               "spec.bridge");
  EXPECT_ERROR(cloud_.Create(Described<Network>("campus", "bridge: 'br0' mtu: 1400")), kInvalidArgument,
               "from that LAN");
}

TEST_F(NetworkRulesTest, TheDefaultNetworkIsMadeOnce) {
  const auto ensure = [](core::Transaction& txn) { return EnsureDefaultNetwork(txn, "red"); };
  const Network first = Must(cloud_.Commit(ensure, Tenant("red")));
  EXPECT_EQ(Must(cloud_.Commit(ensure, Tenant("red"))).metadata().uid(), first.metadata().uid());
}

TEST_F(NetworkRulesTest, PortsFillARangeAroundTheRouterAndChosenAddresses) {
  Must(Make<Port>("chosen", "network: 'lab' ipv4_address: '10.1.0.3'"));
  for (const std::string last : {"2", "4", "5", "6"}) {
    EXPECT_EQ(Must(Make<Port>("p" + last, "network: 'lab'")).spec().ipv4_address(), "10.1.0." + last);
  }
  EXPECT_ERROR(Make<Port>("more", "network: 'lab'"), kResourceExhausted, "all 5 addresses of 10.1.0.0/29");
}

TEST_F(NetworkRulesTest, AnAddressOrMacIsGivenOncePerNetworkHoweverItIsSpelt) {
  const std::string spec =
      "mac_address: '52:54:00:00:00:0a' ipv4_address: '10.1.0.2' ipv6_address: 'fd00:1::a' network: 'lab'";
  Must(Make<Port>("first", spec));
  EXPECT_ERROR(Make<Port>("b", "network: 'lab' mac_address: '52-54-00-00-00-0A'"), kAlreadyExists,
               "mac_address");
  EXPECT_ERROR(Make<Port>("b", "network: 'red/lab' ipv4_address: '10.1.0.2'"), kAlreadyExists,
               "ipv4_address");
  EXPECT_ERROR(Make<Port>("b", "network: 'lab' ipv6_address: 'FD00:1:0::A'"), kAlreadyExists, "ipv6_address");
  EXPECT_ERROR(Make<Port>("b", "network: 'lab' ipv4_address: '10.1.0.1'"), kAlreadyExists, "the router's");
  Must(Make<Network>("blue/lab", "ipv4_cidr: '10.1.0.0/29' ipv6_cidr: 'fd00:1::/64'"));
  EXPECT_OK(Make<Port>("blue/first", spec));
}

TEST_F(NetworkRulesTest, ABadPortIsRefusedWithItsCause) {
  policy_.port_rate_limit = 1 << 20;
  const std::map<std::string, std::string> causes = {
      {"ipv4_address: '10.1.1.2'", "outside"},
      {"ipv4_address: '10.1.0.7'", "outside"},
      {"ipv4_address: 'fd00:1::5'", "outside"},
      {"ipv6_address: 'fd00:2::5'", "outside"},
      {"mac_address: 'nonsense'", "spec.mac_address"},
      {"mac_address: '01:00:5e:00:00:01'", "multicast"},
      {"mac_address: '02:74:75:74:74:69'", "routers"},
      {"dns_name: 'a b'", "spec.dns_name"},
      {"allowed_addresses: 'everything'", "spec.allowed_addresses"},
      {"rate_limit: -1", "spec.rate_limit"},
      {"rate_limit: 2000000", "operator's limit"},
  };
  for (const auto& [spec, cause] : causes) {
    EXPECT_ERROR(Make<Port>("bad", "network: 'lab' " + spec), kInvalidArgument, cause) << spec;
  }
  EXPECT_ERROR(Make<Port>("bad", ""), kInvalidArgument, "spec.network");
  Must(Make<Network>("four", ""));
  EXPECT_ERROR(Make<Port>("bad", "network: 'four' ipv6_address: 'fd00::5'"), kInvalidArgument, "no range");
}

TEST_F(NetworkRulesTest, OnASharedNetworkATenantCannotPoseAsAnother) {
  EXPECT_ERROR(Make<Port>("blue/p", "network: 'red/lab'"), kNotFound, "lab");
  Must(cloud_.Update<Network>(Red<Network>("lab"),
                              [](Network& lab) { lab.mutable_spec()->set_shared(true); }));
  EXPECT_ERROR(Make<Port>("blue/p", "network: 'red/lab' mac_address: '52:54:00:00:00:01'"), kPermissionDenied,
               "MAC");
  Must(Make<Port>("blue/p", "network: 'red/lab'"));
  EXPECT_ERROR(Change<Port>("blue/p", "allowed_addresses: '10.1.0.3'"), kPermissionDenied, "allow addresses");
  Must(cloud_.Update<Port>(Red<Port>("blue/p"),
                           [](Port& port) { port.mutable_spec()->add_allowed_addresses("10.9.0.1"); }));
  EXPECT_OK(Change<Port>("blue/p", "dns_name: 'web'"));
}

}  // namespace
}  // namespace tutti::network
