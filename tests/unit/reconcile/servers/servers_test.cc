#include <future>

#include "cloud/core/operations.h"
#include "cloud/network/machines.h"
#include "cloud/servers/key_pair.h"
#include "cloud/servers/record.h"
#include "reconcile/servers/servers_rig.h"
#include "tutti/v1/storage.pb.h"

namespace tutti {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

void NeverAskToBoot(FakeMachine& machine) { machine.asks_to_boot = false; }

void AwaitPowerOn(ServersRig& rig, const std::string& node) {
  Eventually(node + " to be on", [&] { return rig.rack.Look(node).on; });
}

// The power-on is recorded before the machine is switched, so the clock moves after it.
void OutwaitBootOf(TestCloud& cloud, ServersRig& rig, const std::string& node, Duration time) {
  AwaitPowerOn(rig, node);
  rig.AwaitReason("booting node " + node);
  cloud.clock().Advance(time);
}

void FailHandoverAtN2(ServersRig& rig) {
  ASSERT_OK(rig.Create("node_count: 2"));
  rig.Ready();
  rig.Alter("n2", [](FakeMachine& machine) { machine.bmc_answers = false; });
  ASSERT_OK(rig.SetNodes({"n2", "n1"}));
  EXPECT_THAT(rig.Failure(), StartsWith("shutting down node n2 to change the leader"));
}

TEST_F(ServersTest, BootsEachNodeFromItsOwnRootAndTellsItItsRole) {
  ASSERT_OK(rig.Create("node_count: 2 data_bytes: 1048576 user_data: '#!/bin/sh\\r\\ntrue'"));
  EXPECT_EQ(rig.HeldNodes(), "n1=10.1.0.1 n2=10.1.0.2");

  const v1::Server server = rig.Ready();
  EXPECT_EQ(server.status().state(), v1::Server::RUNNING);
  EXPECT_EQ(server.status().cores(), 4);
  EXPECT_EQ(rig.Parts(), "iscsi-target=1 port=2 volume=3");
  const FakeMachine leader = rig.rack.Look("n1");
  const FakeMachine follower = rig.rack.Look("n2");
  EXPECT_NE(leader.script, follower.script);
  EXPECT_EQ(leader.config.index(), 1);
  EXPECT_EQ(leader.config.data_luns_size(), 1);
  EXPECT_EQ(follower.config.index(), 2);
  EXPECT_EQ(follower.config.data_luns_size(), 0);
  EXPECT_EQ(follower.config.user_data(), "#!/bin/sh\ntrue");
  ASSERT_EQ(follower.config.peers_size(), 2);
  EXPECT_EQ(follower.config.peers(0).host_name(), "big-1");
  EXPECT_EQ(follower.config.peers(0).address(), leader.address);
}

TEST_F(ServersTest, TheRestWaitUntilTheLeaderHasAskedToBoot) {
  rig.Alter("n1", NeverAskToBoot);
  ASSERT_OK(rig.Create("node_count: 2"));
  AwaitPowerOn(rig, "n1");
  rig.AwaitReason("booting node n1");
  EXPECT_EQ(rig.rack.Look("n2").boots, 0);

  rig.Alter("n1", [](FakeMachine& machine) { machine.asks_to_boot = true; });
  rig.Ready();
  EXPECT_EQ(rig.rack.Look("n2").boots, 1);
}

TEST_F(ServersTest, ARefusedRequestClaimsNothing) {
  EXPECT_ERROR(rig.Create("node_count: 4"), kResourceExhausted, "3");
  EXPECT_ERROR(rig.Create("nodes: ['n1', 'n9']"), kNotFound, "n9");
  EXPECT_ERROR(rig.Create("nodes: ['n1', 'n1']"), kInvalidArgument, "twice");
  EXPECT_ERROR(rig.Create("nodes: 'n1' node_count: 1"), kInvalidArgument, "either");
  EXPECT_ERROR(rig.Create("root_bytes: 512"), kInvalidArgument, "needs 1");
  EXPECT_ERROR(rig.Create("user_data: 'true'"), kInvalidArgument, "#!");
  rig.SetQuota("nodes", 1);
  EXPECT_ERROR(rig.Create("node_count: 2"), kResourceExhausted, "quota of project lab on nodes");
  rig.ExpectAllUndone();

  ASSERT_OK(rig.Create(""));
  EXPECT_ERROR(rig.Create("", "other"), kFailedPrecondition, "in use by server big");
  EXPECT_ERROR(rig.Create("network: 'net2' nodes: ['n2', 'n1']", "other"), kFailedPrecondition,
               "n1 is in use");
  EXPECT_EQ(rig.HeldNodes(), "n1=10.1.0.1");
}

TEST_F(ServersTest, ParallelCreationsNeverShareANode) {
  const auto create = [&](const char* spec, const char* name) {
    return std::async(std::launch::async, [=, this] { return rig.Create(spec, name).status(); });
  };
  auto first = create("node_count: 2", "big");
  auto second = create("node_count: 2 network: 'net2'", "other");
  const std::multiset<StatusCode> codes = {first.get().code(), second.get().code()};
  EXPECT_THAT(codes, ElementsAre(StatusCode::kOk, StatusCode::kResourceExhausted));
  EXPECT_THAT(rig.HeldNodes(), testing::AnyOf("n1=10.1.0.1 n2=10.1.0.2", "n1=10.2.0.1 n2=10.2.0.2"));
}

TEST_F(ServersTest, ANodeThatNeverAsksToBootUndoesTheCreation) {
  rig.Alter("n2", NeverAskToBoot);
  ASSERT_OK(rig.Create("node_count: 2 data_bytes: 1048576"));
  OutwaitBootOf(cloud, rig, "n2", 11min);

  EXPECT_THAT(rig.Failure(), StartsWith("booting node n2: it did not ask for a network boot within 10m"));
  rig.ExpectAllUndone();
  EXPECT_ERROR(rig.Grow(), kFailedPrecondition, "could not be created");
  ASSERT_OK(rig.Create("", "other"));
}

TEST_F(ServersTest, AnImageWithoutTheAgentIsNamed) {
  rig.Alter("n1", [](FakeMachine& machine) { machine.has_agent = false; });
  ASSERT_OK(rig.Create(""));
  Eventually("the boot", [&] { return !rig.rack.Look("n1").address.empty(); });
  OutwaitBootOf(cloud, rig, "n1", 21min);
  EXPECT_THAT(rig.Failure(), StartsWith("booting node n1: tutti-guest did not answer within 20m; is os a"));
  rig.ExpectAllUndone();
}

TEST_F(ServersTest, ARootBeyondTheQuotaUndoesTheCreation) {
  rig.SetQuota("volumes", 2);
  ASSERT_OK(rig.Create("node_count: 2"));
  EXPECT_THAT(rig.Failure(), StartsWith("cloning the image for node n2: the quota"));
  rig.ExpectAllUndone();
}

TEST_F(ServersTest, ADeadBmcFailsTheCreationAndDoesNotKeepTheNode) {
  rig.rack.Edit("n1", [](FakeMachine& machine) { machine.bmc_answers = false; });
  ASSERT_OK(rig.Create(""));
  EXPECT_EQ(rig.Failure(), "powering off node n1: the BMC does not answer");
  rig.ExpectAllUndone();
}

TEST_F(ServersTest, CancellingAndDeletingWorkWhileItBoots) {
  rig.Alter("n1", NeverAskToBoot);
  ASSERT_OK(rig.Create("node_count: 2"));
  AwaitPowerOn(rig, "n1");
  ASSERT_OK(rig.Ask([&](core::Transaction& txn) { return core::CancelOperation(txn, rig.key); }));
  EXPECT_THAT(rig.Failure(), HasSubstr("cancelled"));
  rig.ExpectAllUndone();
  ASSERT_OK(cloud.Delete(rig.key, rig.editor));
  cloud.WaitUntilGone(rig.key);

  ASSERT_OK(rig.Create("node_count: 2"));
  AwaitPowerOn(rig, "n1");
  ASSERT_OK(cloud.Delete(rig.key, rig.editor));
  cloud.WaitUntilGone(rig.key);
  rig.ExpectAllUndone();
}

TEST_F(ServersTest, GrowingTakesANodeLikeTheLeaderAndRebootsNoOther) {
  rig.AddNode("n4", 8);
  ASSERT_OK(rig.Create("node_count: 2"));
  rig.Ready();
  ASSERT_OK(rig.Grow());
  rig.Ready();

  EXPECT_EQ(rig.HeldNodes(), "n1=10.1.0.1 n2=10.1.0.2 n3=10.1.0.3");
  EXPECT_EQ(rig.rack.Look("n1").boots, 1);
  EXPECT_EQ(rig.rack.Look("n1").config.peers_size(), 3);
  EXPECT_ERROR(rig.Grow(), kResourceExhausted, "no free node with 2 core(s)");
}

TEST_F(ServersTest, AFailedReplacementKeepsTheOldNodesAndCanBeTriedAgain) {
  ASSERT_OK(rig.Create("node_count: 2"));
  rig.Ready();
  rig.Alter("n3", NeverAskToBoot);
  ASSERT_OK(rig.SetNodes({"n1", "n3"}));
  OutwaitBootOf(cloud, rig, "n3", 11min);

  EXPECT_THAT(rig.Failure(), StartsWith("booting node n3"));
  EXPECT_EQ(rig.HeldNodes(), "n1=10.1.0.1 n2=10.1.0.2");
  EXPECT_THAT(servers::NodesOf(rig.Get()), ElementsAre("n1", "n2"));
  rig.AwaitState(v1::Server::RUNNING);
  Eventually("n3's parts to go", [&] { return rig.Parts() == "iscsi-target=1 port=2 volume=2"; });
  Eventually("n1 to forget n3", [&] { return rig.rack.Look("n1").config.peers_size() == 2; });

  rig.Alter("n3", [](FakeMachine& machine) { machine.asks_to_boot = true; });
  ASSERT_OK(rig.SetNodes({"n1", "n3"}));
  rig.Ready();
  EXPECT_EQ(rig.HeldNodes(), "n1=10.1.0.1 n3=10.1.0.3");
  EXPECT_FALSE(rig.rack.Look("n2").on);
}

TEST_F(ServersTest, ANewLeaderKeepsItsRootAndGetsTheFirstAddressAndTheData) {
  ASSERT_OK(rig.Create("node_count: 3 data_bytes: 1048576"));
  const std::string root = servers::MemberNamed(rig.Ready(), "n3")->root_volume();
  ASSERT_OK(rig.SetNodes({"n3", "n2", "n1"}));

  EXPECT_EQ(servers::LeaderOf(rig.Ready())->root_volume(), root);
  EXPECT_EQ(rig.HeldNodes(), "n1=10.1.0.3 n2=10.1.0.2 n3=10.1.0.1");
  EXPECT_EQ(rig.rack.Look("n3").address, "10.1.0.1");
  EXPECT_EQ(rig.rack.Look("n3").config.data_luns_size(), 1);
  EXPECT_EQ(rig.rack.Look("n1").config.data_luns_size(), 0);
  EXPECT_EQ(rig.rack.Look("n2").boots, 1);
}

TEST_F(ServersTest, AFailedHandoverCanBeTriedAgainOnceTheBmcAnswers) {
  FailHandoverAtN2(rig);
  rig.Alter("n2", [](FakeMachine& machine) { machine.bmc_answers = true; });
  ASSERT_OK(rig.SetNodes({"n2", "n1"}));
  rig.Ready();
  EXPECT_EQ(rig.HeldNodes(), "n1=10.1.0.2 n2=10.1.0.1");
}

TEST_F(ServersTest, TheNodeThatFailedAHandoverCanBeRemoved) {
  FailHandoverAtN2(rig);
  ASSERT_OK(rig.SetNodes({"n1"}));
  rig.Ready();
  EXPECT_EQ(rig.HeldNodes(), "n1=10.1.0.1");
  EXPECT_TRUE(rig.rack.Look("n1").on);
}

TEST_F(ServersTest, AChangeOfNodesStartsTheLeasesAgain) {
  ASSERT_OK(rig.Create(""));
  const core::Key net = servers::NetworkKeyOf(rig.Ready());
  ASSERT_OK(rig.Ask([&](core::Transaction& txn) { return network::SetLeases(txn, net, false); }));
  ASSERT_OK(rig.SetNodes({"n1"}));
  rig.Ready();
  EXPECT_TRUE(Must(cloud.Get<v1::Network>(net)).spec().dhcp_off());

  ASSERT_OK(rig.Grow());
  rig.Ready();
  EXPECT_FALSE(Must(cloud.Get<v1::Network>(net)).spec().dhcp_off());
}

TEST_F(ServersTest, CancellingWhileTheLeaderLeavesStillGivesItASuccessor) {
  ASSERT_OK(rig.Create("node_count: 2"));
  rig.Ready();
  rig.Alter("n1", [](FakeMachine& machine) { machine.heeds_button = false; });
  ASSERT_OK(rig.SetNodes({"n2"}));
  Eventually("n1 to leave",
             [&] { return rig.Get().status().members(0).stage() == servers::Member::LEAVING; });
  ASSERT_OK(rig.Ask([&](core::Transaction& txn) { return core::CancelOperation(txn, rig.key); }));
  Eventually("the undoing", [&] {
    core::Reader reader(cloud.cloud(), core::Caller::System());
    return servers::IsAbandoned(rig.Get(), Must(servers::RecordOf(reader, rig.Get())));
  });
  EXPECT_ERROR(rig.Grow(), kFailedPrecondition, "undoing");

  rig.Alter("n1", [](FakeMachine& machine) { machine.heeds_button = true; });
  EXPECT_THAT(rig.Failure(), HasSubstr("cancelled"));
  Eventually("n2 to lead", [&] { return rig.rack.Look("n2").config.index() == 1; });
  EXPECT_EQ(rig.HeldNodes(), "n2=10.1.0.1");
  rig.AwaitState(v1::Server::RUNNING);
}

TEST_F(ServersTest, AServerWithoutNodesKeepsItsDataForTheNext) {
  ASSERT_OK(rig.Create("data_bytes: 1048576"));
  rig.Ready();
  ASSERT_OK(rig.SetNodes({}));
  EXPECT_EQ(rig.Ready().status().state(), v1::Server::STOPPED);
  EXPECT_EQ(rig.rack.Look("n1").last_action, v1::Node::SHUT_DOWN);
  Eventually("the root to go", [&] { return rig.Parts() == "iscsi-target=1 port=1 volume=1"; });

  ASSERT_OK(rig.SetNodes({"n2"}));
  rig.Ready();
  EXPECT_EQ(rig.HeldNodes(), "n2=10.1.0.1");
  EXPECT_EQ(rig.rack.Look("n2").config.data_luns_size(), 1);
}

TEST_F(ServersTest, TheStateFollowsThePowerAndTheLeadersPorts) {
  ASSERT_OK(rig.Create("node_count: 2"));
  rig.Ready();
  rig.Alter("n1", [](FakeMachine& machine) { machine.vnc = false; });
  rig.AwaitState(v1::Server::NO_VNC);
  rig.Alter("n1", [](FakeMachine& machine) { machine.ssh = false; });
  rig.AwaitState(v1::Server::SILENT);
  cloud.clock().Advance(21min);
  rig.AwaitState(v1::Server::LOST);
  rig.Switch("n1", v1::Node::POWER_OFF);
  rig.AwaitState(v1::Server::PARTLY_OFF);
  rig.Switch("n2", v1::Node::POWER_OFF);
  rig.AwaitState(v1::Server::STOPPED);
  for (const char* node : {"n1", "n2"}) rig.Switch(node, v1::Node::POWER_ON);
  rig.AwaitState(v1::Server::BOOTING);
  cloud.clock().Advance(21min);
  rig.AwaitState(v1::Server::BOOT_FAILED);
  rig.Alter("n1", [](FakeMachine& machine) { machine.ssh = machine.vnc = true; });
  rig.AwaitState(v1::Server::RUNNING);
  rig.Alter("n2", [](FakeMachine& machine) { machine.bmc_answers = false; });
  rig.AwaitState(v1::Server::UNKNOWN);
}

TEST_F(ServersTest, ANewKeyReplacesTheOldOnEveryNodeEvenOneThatWasOff) {
  const auto rekey = [&](const std::string& key) {
    return rig.Ask([&](core::Transaction& txn) { return servers::Rekey(txn, rig.key, key); });
  };
  const auto reveal = [&](const core::Caller& caller) {
    core::Reader reader(cloud.cloud(), caller);
    return servers::GetKey(reader, rig.key);
  };
  ASSERT_OK(rig.Create("node_count: 2"));
  EXPECT_ERROR(reveal(rig.editor), kNotFound, "no key");
  ASSERT_OK(rekey(""));
  rig.Ready();
  rig.Switch("n2", v1::Node::POWER_OFF);
  rig.AwaitState(v1::Server::PARTLY_OFF);

  const servers::KeyPair pair = Must(servers::MakeKeyPair());
  ASSERT_OK(rekey(ReplaceAll(pair.private_key, "\n", "\r\n")));
  rig.Ready();
  EXPECT_THAT(rig.rack.Look("n1").config.ssh_public_keys(), ElementsAre(pair.public_key));
  EXPECT_EQ(Must(reveal(rig.editor)).private_key(), pair.private_key);
  EXPECT_TRUE(Must(reveal(rig.editor)).installed());
  EXPECT_ERROR(reveal(Tenant("lab", v1::VIEWER)), kPermissionDenied, "");
  EXPECT_ERROR(rekey(pair.private_key.substr(0, 100)), kInvalidArgument, "no whole private key");

  rig.Switch("n2", v1::Node::POWER_ON);
  Eventually("n2 to get it",
             [&] { return rig.rack.Look("n2").config.ssh_public_keys(0) == pair.public_key; });
}

TEST_F(ServersTest, AMountedVolumeReachesTheLeaderAndOutlivesTheServer) {
  const auto mount = [&](const std::string& volume) {
    return rig.Ask([&](core::Transaction& txn) { return servers::MountVolume(txn, rig.key, volume); });
  };
  ASSERT_OK(rig.Create("node_count: 2"));
  EXPECT_ERROR(mount(rig.Ready().status().members(1).root_volume()), kFailedPrecondition, "a part of");
  ASSERT_OK(mount("blank"));
  rig.Ready();
  EXPECT_EQ(rig.rack.Look("n1").config.data_luns_size(), 1);

  ASSERT_OK(cloud.Delete(rig.key, rig.editor));
  cloud.WaitUntilGone(rig.key);
  EXPECT_TRUE(
      Must(cloud.Get<v1::Volume>(core::KeyFor<v1::Volume>("lab", "blank"))).status().attached_to().empty());
}

TEST(ServerLimits, TheLargestServerFitsTheStoresTransactions) {
  TestCloud cloud;
  ServersRig rig(cloud, servers::kMostNodes + 1);
  ASSERT_OK(rig.Create(fmt::format("node_count: {} data_bytes: 1048576", servers::kMostNodes)));
  EXPECT_EQ(rig.Ready().status().members_size(), servers::kMostNodes);
  EXPECT_ERROR(rig.Grow(), kInvalidArgument, "the limit is");
  ASSERT_OK(cloud.Delete(rig.key, rig.editor));
  cloud.WaitUntilGone(rig.key);
  rig.ExpectAllUndone();
}

TEST(ServerSteps, EachCanFailInALifeThatGoesWell) {
  FailEachStepInTurn([](TestCloud& cloud) {
    ServersRig rig(cloud, 2);
    ASSERT_OK(rig.Create("data_bytes: 1048576"));
    rig.Ready();
    ASSERT_OK(rig.SetNodes({"n2"}));
    EXPECT_EQ(rig.Ready().status().state(), v1::Server::RUNNING);
    EXPECT_EQ(rig.HeldNodes(), "n2=10.1.0.1");
    ASSERT_OK(cloud.Delete(rig.key, rig.editor));
    cloud.WaitUntilGone(rig.key);
    rig.ExpectAllUndone();
  });
}

TEST(ServerSteps, EachCanFailWhileACreationIsUndone) {
  FailEachStepInTurn([](TestCloud& cloud) {
    ServersRig rig(cloud, 1);
    rig.Alter("n1", NeverAskToBoot);
    ASSERT_OK(rig.Create(""));
    OutwaitBootOf(cloud, rig, "n1", 11min);
    EXPECT_THAT(rig.Failure(), StartsWith("booting node n1: it did not ask"));
    rig.ExpectAllUndone();
  });
}

}  // namespace
}  // namespace tutti
