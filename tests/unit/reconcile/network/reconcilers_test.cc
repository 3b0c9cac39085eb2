#include "reconcile/network/reconcilers.h"

#include "cloud/core/operations.h"
#include "cloud/network/fixture.h"
#include "reconcile/network/fake_driver.h"

namespace tutti::reconcile {
namespace {

using network::Described;
using network::Red;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using Host = net::FakeDriver::Host;
using v1::FloatingIp;
using v1::Network;
using v1::Port;
using v1::PortForward;
using v1::SecurityGroup;

// The real rules and reconcilers over a fake driver, with a network "lab" and its port "web".
struct Rig {
  explicit Rig(TestCloud& test_cloud, Duration check_interval = 1h, int64_t rate_limit = 0)
      : cloud(test_cloud), reconcilers(Register(), driver, policy, check_interval) {
    policy.port_rate_limit = rate_limit;
    cloud.AddProject("red");
    cloud.Start();
    Make<Network>("lab", "ipv4_cidr: '10.1.0.0/24'");
    Make<Port>("web", "network: 'lab'");
  }
  ~Rig() { cloud.Stop(); }

  Runner& Register() {
    network::RegisterKinds(cloud.cloud().kinds(), policy);
    return cloud.runner();
  }

  template <class R>
  R Ready(const std::string& name) {
    R resource = cloud.Settled<R>(Red<R>(name));
    EXPECT_EQ(resource.status().phase(), v1::READY) << resource.status().reason();
    return resource;
  }

  template <class R>
  R Make(const std::string& name, const std::string& spec) {
    Must(cloud.Create(Described<R>(name, spec)));
    return Ready<R>(name);
  }

  template <class R>
  R Change(const std::string& name, const std::string& fields) {
    const auto merge = [&](R& resource) {
      google::protobuf::TextFormat::MergeFromString(fields, resource.mutable_spec());
    };
    Must(cloud.Update<R>(Red<R>(name), merge));
    return Ready<R>(name);
  }

  template <class R>
  void Delete(const std::string& name) {
    EXPECT_OK(cloud.Delete(Red<R>(name)));
    cloud.WaitUntilGone(Red<R>(name));
  }

  int64_t Id(const std::string& name) {
    return Must(cloud.Get<Network>(Red<Network>(name))).metadata().number();
  }
  net::NetworkPlan Plan(const std::string& name = "lab") {
    return driver.With([id = Id(name)](Host& host) { return host.plans.at(id); });
  }

  TestCloud& cloud;
  network::Policy policy = network::TestPolicy();
  net::FakeDriver driver;
  NetworkReconcilers reconcilers;
};

TEST(NetworkReconcilers, EveryStepCanFailAndBeRepeated) {
  FailEachStepInTurn([](TestCloud& cloud) {
    Rig rig(cloud);
    rig.Make<SecurityGroup>("wall", "");
    rig.Change<Port>("web", "security_groups: 'wall'");
    rig.Change<SecurityGroup>("wall", "ingress { protocol: ICMP }");
    rig.Make<FloatingIp>("a", "port: 'web'");
    rig.Make<PortForward>("f", "port: 'web' target_port: 80 protocol: TCP_AND_UDP");
    EXPECT_THAT(rig.Plan().ports.at(0).ingress.value(), SizeIs(1));
    EXPECT_THAT(rig.Plan().nat.forwards, SizeIs(2));
    EXPECT_THAT(rig.Plan().nat.floating_ips, SizeIs(1));

    rig.Delete<FloatingIp>("a");
    rig.Delete<Port>("web");
    EXPECT_THAT(rig.Plan().ports, IsEmpty());
    EXPECT_EQ(rig.Plan().nat, net::NatPlan());
    rig.Delete<SecurityGroup>("wall");
    rig.Delete<Network>("lab");
    EXPECT_THAT(Must(rig.driver.ListNetworks()), IsEmpty());
  });
}

class NetworkReconcilersTest : public ::testing::Test {
 protected:
  TestCloud cloud_;
};

TEST_F(NetworkReconcilersTest, APortsPlanCombinesItsGroups) {
  Rig rig(cloud_);
  rig.Make<SecurityGroup>("clients", "");
  rig.Make<SecurityGroup>(
      "db", "ingress { protocol: TCP ports: '5432' group: 'clients' } egress { group: 'clients' }");
  rig.Change<Port>("web", "security_groups: 'clients' rate_limit: 5000");
  rig.Make<Port>("db", "network: 'lab' security_groups: 'db'");
  const std::vector<Cidr> web = {Must(Cidr::Parse("10.1.0.2/32"))};
  EXPECT_THAT(rig.Plan().ports[0].ingress.value(),
              ElementsAre(net::FirewallRule{net::Protocol::kTcp, 5432, 5432, web}));
  EXPECT_EQ(rig.Plan().ports[1].egress, std::nullopt);
  EXPECT_EQ(rig.Plan().ports[1].bytes_per_second, 5000);

  rig.Delete<Port>("web");
  rig.Delete<SecurityGroup>("clients");
  Eventually("its rules to go, and egress to stay closed",
             [&] { return rig.Plan().ports[0].egress.value().empty(); });
}

TEST_F(NetworkReconcilersTest, TheOperatorsRateLimitHoldsWhereAPortHasNoLowerOne) {
  Rig rig(cloud_, 1h, 9000);
  EXPECT_EQ(rig.Plan().ports[0].bytes_per_second, 9000);
  rig.Change<Port>("web", "rate_limit: 5000");
  EXPECT_EQ(rig.Plan().ports[0].bytes_per_second, 5000);
}

TEST_F(NetworkReconcilersTest, AStrangerOnASharedNetworkHasItsProjectInItsName) {
  Rig rig(cloud_);
  cloud_.AddProject("blue");
  rig.Change<Network>("lab", "shared: true");
  rig.Make<Port>("blue/web", "network: 'red/lab'");
  EXPECT_EQ(rig.Plan().ports[0].dns_name, "web.blue");
  EXPECT_EQ(rig.Plan().ports[1].dns_name, "web");
}

TEST_F(NetworkReconcilersTest, TrafficAddsUpAcrossMovesAndCounterResets) {
  Rig rig(cloud_, 10ms);
  rig.Make<Network>("annex", "");
  const int64_t id = rig.Make<FloatingIp>("a", "port: 'web'").metadata().number();
  const auto count = [&](const std::string& network, const net::Traffic& traffic) {
    rig.driver.With(
        [&, network_id = rig.Id(network)](Host& host) { host.observed[network_id].traffic[id] = traffic; });
  };
  const auto received = [&] {
    return Must(cloud_.Get<FloatingIp>(Red<FloatingIp>("a"))).status().received_bytes();
  };

  count("lab", {"first", 100, 1});
  Eventually("the first count", [&] { return received() == 100; });
  count("lab", {"after a reboot", 500, 1});
  Eventually("the second count", [&] { return received() == 600; });
  count("lab", {"after a reboot", 520, 1});
  rig.Change<FloatingIp>("a", "port: '' network: 'annex'");
  EXPECT_THAT(rig.Plan().nat.floating_ips, IsEmpty());
  count("annex", {"elsewhere", 3, 1});
  Eventually("the last count", [&] { return received() == 623; });
}

TEST_F(NetworkReconcilersTest, AForwardFailsWhileAProgramHasItsPortAndThenHeals) {
  Rig rig(cloud_, 10ms);
  rig.Make<PortForward>("f", "port: 'web' target_port: 80");
  const auto status = [&] { return Must(cloud_.Get<PortForward>(Red<PortForward>("f"))).status(); };
  rig.driver.With([](Host& host) { host.busy_ports = {21000}; });
  Eventually("it to fail", [&] { return status().phase() == v1::FAILED; });
  EXPECT_THAT(status().reason(), HasSubstr("has taken port 21000"));
  rig.driver.With([](Host& host) { host.busy_ports.clear(); });
  Eventually("it to heal", [&] { return status().phase() == v1::READY; });
}

TEST_F(NetworkReconcilersTest, WhatIsOnABrokenNetworkFailsWithTheCauseAndCanBeDeleted) {
  Rig rig(cloud_);
  rig.driver.With([](Host& host) { host.failure = FailedPrecondition("dnsmasq is not installed"); });
  Must(cloud_.Create(Described<Port>("db", "network: 'lab'")));
  EXPECT_THAT(cloud_.Settled<Port>(Red<Port>("db")).status().reason(), HasSubstr("dnsmasq is not installed"));
  rig.Delete<Port>("db");
  rig.Delete<Port>("web");
  rig.Delete<Network>("lab");
}

TEST_F(NetworkReconcilersTest, DamageIsRepairedAndDoctorSeesStrays) {
  Rig rig(cloud_);
  const std::function<void()> report = rig.driver.With([](Host& host) {
    host.plans = {{99, {}}};
    return host.on_damage;
  });
  report();
  Eventually("the network to come back", [&] { return Must(rig.driver.ListNetworks()).size() == 2; });
  EXPECT_THAT(cloud_.runner().Diagnose().DebugString(), HasSubstr("network number 99"));
}

TEST_F(NetworkReconcilersTest, APortOnAnOutsideOperatorsNetworkDoesNotWait) {
  Rig rig(cloud_);
  Network theirs = Described<Network>("theirs", "");
  (*theirs.mutable_metadata()->mutable_annotations())[std::string(core::kOperatorAnnotation)] = "external";
  Must(cloud_.Create(theirs));
  EXPECT_EQ(rig.Make<Port>("p", "network: 'theirs'").spec().ipv4_address(), "10.77.0.2");
  rig.Delete<Port>("p");
  EXPECT_THAT(Must(rig.driver.ListNetworks()), ElementsAre(rig.Id("lab")));
}

}  // namespace
}  // namespace tutti::reconcile
