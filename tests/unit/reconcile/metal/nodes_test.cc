#include <future>

#include "cloud/core/days.h"
#include "cloud/core/operations.h"
#include "cloud/iscsi/targets.h"
#include "cloud/metal/claims.h"
#include "cloud/metal/power.h"
#include "cloud/metal/scheduler.h"
#include "cloud/metal/uptime.h"
#include "cloud/network/kinds.h"
#include "cloud/storage/setup.h"
#include "reconcile/metal/fake_bmcs.h"
#include "reconcile/metal/node_reconciler.h"
#include "reconcile/storage/reconcilers.h"
#include "testing/always_ready.h"
#include "testing/test_cloud.h"

namespace tutti {
namespace {

using metal::NodeKey;
using ::testing::HasSubstr;

// The real rules and reconciler of nodes. A node's BMC has the node's name as its host.
class MetalRig {
 public:
  explicit MetalRig(TestCloud& cloud)
      : cloud_(cloud),
        storage_(*disks_, cloud.folder() / "pools", {}),
        nodes_(cloud.cloud(), cloud.runner(), bmcs, bmcs,
               {.poll_interval = 100ms,
                .shutdown_grace = 1h,
                .inspection = {"os", Must(Cidr::Parse("172.31.255.0/28"))}}) {
    core::Registry& kinds = cloud.cloud().kinds();
    storage::RegisterKinds(kinds);
    network::RegisterKinds(kinds, policy_);
    kinds.Add(iscsi::TargetRules());
    metal::RegisterKinds(kinds);
    storage_.AddTo(cloud.runner());
    cloud.runner().Add(networks_);
    cloud.runner().Add(ports_);
    cloud.runner().Add(targets_);
    EXPECT_OK(cloud.Commit([](core::Transaction& txn) { return storage::SetUp(txn, {}); }));
    cloud.Start();
    cloud.AddProject("lab");
  }

  ~MetalRig() {
    cloud_.Stop();
    nodes_.Stop();
  }

  void AddImage() {
    auto volume = Named<v1::Volume>("blank");
    volume.mutable_spec()->set_size_bytes(kMiB);
    volume.mutable_spec()->set_flat(true);
    cloud_.Settled<v1::Volume>(core::KeyOf(Must(cloud_.Create(volume))));
    auto image = Named<v1::Image>("os");
    image.mutable_spec()->mutable_source()->set_volume("blank");
    cloud_.Settled<v1::Image>(core::KeyOf(Must(cloud_.Create(image))));
  }

  // With no cores, its hardware is not stated at all.
  void Register(const std::string& name, int cores = 4) {
    auto node = Named<v1::Node>(name);
    v1::NodeSpec& spec = *node.mutable_spec();
    spec.set_bmc(name);
    spec.set_bmc_user("admin");
    spec.set_bmc_password("secret");
    spec.set_assigned_to("lab");
    if (cores > 0) {
      spec.set_cores(cores);
      spec.set_memory_bytes(16 * kGiB);
      spec.set_nic_mbps(25'000);
      spec.set_pxe_mac(fmt::format("52:54:00:00:00:{:02x}", ++registered_));
    }
    Must(cloud_.Create(node));
  }

  v1::Node Add(const std::string& name, int cores = 4) {
    Register(name, cores);
    return Settled(name);
  }

  StatusOr<v1::Node> Ask(const std::string& name, v1::Node::Action action,
                         core::Caller caller = core::Caller::LocalAdministrator()) {
    return cloud_.Commit([&](core::Transaction& txn) { return metal::RequestAction(txn, name, action); },
                         std::move(caller));
  }

  v1::Node Do(const std::string& name, v1::Node::Action action) {
    Must(Ask(name, action));
    return Settled(name);
  }

  // Chooses and claims one node.
  StatusOr<std::string> ClaimOne(const std::string& server) {
    return cloud_.Commit([&](core::Transaction& txn) -> StatusOr<std::string> {
      ASSIGN_OR_RETURN(const std::vector<std::string> names, metal::Schedule(txn, "lab", {.count = 1}));
      RETURN_IF_ERROR(metal::ClaimNode(txn, names[0], {{"server", "lab", server}, server, 1}));
      return names[0];
    });
  }

  v1::Node Settled(const std::string& name) { return cloud_.Settled<v1::Node>(NodeKey(name)); }
  v1::Node Get(const std::string& name) { return Must(cloud_.Get<v1::Node>(NodeKey(name))); }
  core::Reader Read() { return {cloud_.cloud(), core::Caller::System()}; }
  size_t CountParts(const std::string& name) { return Must(Read().ChildKeys(NodeKey(name))).size(); }
  metal::LiveBmcs& live() { return nodes_.live_bmcs(); }

  void AwaitReason(const std::string& name, const std::string& reason) {
    Eventually(reason, [&] { return Get(name).status().reason() == reason; });
  }

  FakeBmcs bmcs;

 private:
  TestCloud& cloud_;
  int registered_ = 0;
  network::Policy policy_{.has_provisioning = true};
  std::unique_ptr<images::Disks> disks_ = images::MakeLocalDisks();
  reconcile::StorageReconcilers storage_;
  AlwaysReady<v1::Network> networks_;
  AlwaysReady<v1::Port> ports_;
  AlwaysReady<v1::IscsiTarget> targets_;
  reconcile::NodeReconciler nodes_;
};

class NodesTest : public ::testing::Test {
 protected:
  TestCloud cloud_;
  MetalRig rig_{cloud_};
};

TEST(NodeStepsTest, AFailedStepRepeatsNoSwitchAndLeavesNothing) {
  FailEachStepInTurn([](TestCloud& cloud) {
    MetalRig rig(cloud);
    rig.AddImage();
    const v1::Node node = rig.Add("n1", 0);
    ASSERT_TRUE(core::IsReady(node)) << node.status().reason();
    EXPECT_EQ(node.status().cores(), 24);
    EXPECT_EQ(node.status().pxe_mac(), "52:54:00:aa:00:01");
    EXPECT_EQ(rig.CountParts("n1"), 0);

    for (const auto action : {v1::Node::POWER_ON, v1::Node::RESET, v1::Node::SHUT_DOWN}) {
      EXPECT_EQ(metal::ActionOutcome(rig.Do("n1", action)), OkStatus());
    }
    ASSERT_OK(cloud.Delete(NodeKey("n1")));
    cloud.WaitUntilGone(NodeKey("n1"));
    EXPECT_EQ(rig.bmcs.Look("n1").pressed, "101rb");
  });
}

TEST_F(NodesTest, HangingBmcsDelayNoOtherNode) {
  constexpr int kMoreThanAnyPoolHasThreads = 70;
  for (int number = 0; number < kMoreThanAnyPoolHasThreads; ++number) {
    const std::string name = fmt::format("dead{}", number);
    rig_.bmcs.Edit(name, [](FakeChassis& chassis) { chassis.hangs = true; });
    rig_.Register(name);
    Eventually("its call", [&] { return rig_.bmcs.Look(name).calls == 1; });
  }

  rig_.Add("alive");

  EXPECT_EQ(rig_.Do("alive", v1::Node::POWER_ON).status().power(), v1::Node::ON);
  EXPECT_EQ(Must(rig_.ClaimOne("web")), "alive");
  ASSERT_OK(cloud_.Delete(NodeKey("dead0")));
  cloud_.WaitUntilGone(NodeKey("dead0"));
}

TEST_F(NodesTest, AFailedActionIsNotCarriedOutWhenTheBmcComesBack) {
  rig_.Add("n1");
  rig_.bmcs.Edit("n1", [](FakeChassis& chassis) { chassis.unreachable = true; });

  const v1::Node failed = rig_.Do("n1", v1::Node::POWER_ON);
  EXPECT_THAT(failed.status().reason(), HasSubstr("unreachable"));
  EXPECT_ERROR(rig_.ClaimOne("web"), kResourceExhausted, "has none free");
  Eventually("another error",
             [&] { return rig_.Get("n1").status().bmc_error() != failed.status().bmc_error(); });

  rig_.bmcs.Edit("n1", [](FakeChassis& chassis) { chassis.unreachable = false; });
  Eventually("recovery", [&] { return core::IsReady(rig_.Get("n1")); });
  EXPECT_ERROR(metal::ActionOutcome(rig_.Get("n1")).value_or(OkStatus()), kUnavailable, "unreachable");
  EXPECT_EQ(rig_.bmcs.Look("n1").pressed, "");
  EXPECT_OK(rig_.ClaimOne("web"));
}

TEST_F(NodesTest, ALaterActionReplacesOneThatWaits) {
  rig_.Add("n1");
  rig_.bmcs.Edit("n1", [](FakeChassis& chassis) { chassis = {.on = true, .heeds_button = false}; });
  Must(rig_.Ask("n1", v1::Node::SHUT_DOWN));
  rig_.AwaitReason("n1", "waiting for it to shut down");
  EXPECT_TRUE(core::IsReady(rig_.Do("n1", v1::Node::POWER_OFF)));

  rig_.bmcs.Edit("n1", [](FakeChassis& chassis) { chassis.hangs = true; });
  std::promise<Status> first;
  rig_.live().AwaitAction(Must(rig_.Ask("n1", v1::Node::RESET)),
                          [&](const StatusOr<v1::Node>& node) { first.set_value(node.status()); });
  Must(rig_.Ask("n1", v1::Node::POWER_OFF));
  EXPECT_ERROR(first.get_future().get(), kAborted, "a later request");
  rig_.bmcs.Edit("n1", [](FakeChassis& chassis) { chassis.hangs = false; });

  EXPECT_TRUE(core::IsReady(rig_.Settled("n1")));
  EXPECT_EQ(rig_.bmcs.Look("n1").pressed, "b0");
}

TEST_F(NodesTest, AClaimedNodeBootsFromTheNetworkAndCannotBeTakenAway) {
  rig_.Add("n1");
  const auto update = [&](const std::function<void(v1::NodeSpec&)>& edit) {
    return cloud_.Update<v1::Node>(NodeKey("n1"), [&](v1::Node& node) { edit(*node.mutable_spec()); });
  };
  ASSERT_OK(update([](v1::NodeSpec& spec) { spec.set_boot_device(v1::Node::DISK); }));
  ASSERT_OK(rig_.ClaimOne("web"));

  rig_.Do("n1", v1::Node::RESET);
  EXPECT_EQ(rig_.bmcs.Look("n1").boot_device, v1::Node::NETWORK);
  EXPECT_ERROR(cloud_.Delete(NodeKey("n1")), kFailedPrecondition, "in use by server lab/web");
  EXPECT_ERROR(update([](v1::NodeSpec& spec) { spec.clear_assigned_to(); }), kFailedPrecondition, "in use");
  EXPECT_ERROR(update([](v1::NodeSpec& spec) { spec.set_pxe_mac("52:54:00:00:01:01"); }), kFailedPrecondition,
               "MAC");
  EXPECT_ERROR(rig_.Ask("n1", v1::Node::INSPECT), kFailedPrecondition, "in use");

  for (const char* server : {"another", "web"}) {
    EXPECT_TRUE(rig_.Get("n1").status().has_holder());
    ASSERT_OK(cloud_.Commit([&](core::Transaction& txn) { return metal::ReleaseNode(txn, "n1", server); }));
  }
  rig_.Do("n1", v1::Node::RESET);
  EXPECT_EQ(rig_.bmcs.Look("n1").boot_device, v1::Node::DISK);
}

TEST_F(NodesTest, ParallelClaimsNeverShareANode) {
  for (const char* name : {"n1", "n2", "n3"}) rig_.Add(name);
  std::vector<std::future<StatusOr<std::string>>> claims(8);
  int number = 0;
  for (auto& claim : claims)
    claim = std::async(std::launch::async, &MetalRig::ClaimOne, &rig_, fmt::format("s{}", ++number));

  std::vector<std::string> won;
  for (auto& claim : claims) {
    if (const StatusOr<std::string> name = claim.get(); name.ok()) won.push_back(*name);
  }
  EXPECT_THAT(won, ::testing::UnorderedElementsAre("n1", "n2", "n3"));
}

TEST_F(NodesTest, OnlyItsProjectsEditorsSwitchANode) {
  rig_.Add("n1");
  EXPECT_OK(rig_.Ask("n1", v1::Node::POWER_ON, Tenant("lab")));
  EXPECT_ERROR(rig_.Ask("n1", v1::Node::POWER_ON, Tenant("lab", v1::VIEWER)), kPermissionDenied, "editor");
  EXPECT_ERROR(rig_.Ask("n1", v1::Node::POWER_ON, Tenant("other")), kNotFound, "does not exist");
  EXPECT_ERROR(rig_.Ask("n1", v1::Node::INSPECT, Tenant("lab", v1::OWNER)), kPermissionDenied,
               "administrator");
  EXPECT_ERROR(cloud_.Delete(NodeKey("n1"), Tenant("lab", v1::OWNER)), kPermissionDenied, "not change");

  ASSERT_OK(cloud_.Delete(core::KeyFor<v1::Project>("", "lab")));
  cloud_.WaitUntilGone(core::KeyFor<v1::Project>("", "lab"));
  EXPECT_EQ(rig_.Get("n1").spec().assigned_to(), "");
}

TEST_F(NodesTest, UptimeIsSplitAtMidnightAndStopsWithTheBmc) {
  const Calendar utc;
  const Day first = utc.DayOf(cloud_.clock().Now()) + std::chrono::days(1);
  const auto hours_on = [&](int day) {
    core::Reader reader = rig_.Read();
    const auto milliseconds = Must(metal::UptimeOn(reader, rig_.Get("n1"), first + std::chrono::days(day)));
    return milliseconds ? (*milliseconds + 1'800'000) / 3'600'000 : -1;
  };
  const auto footprint = [&] { return Must(rig_.Read().GetAny(NodeKey("n1"))).record.footprint(); };
  cloud_.clock().Advance(utc.StartOf(first) + 21h - cloud_.clock().Now());
  rig_.Add("n1");
  rig_.Do("n1", v1::Node::POWER_ON);

  cloud_.clock().Advance(3h + 24h + 5h);
  const auto expect_three_days = [&] {
    EXPECT_THAT((std::vector{hours_on(-1), hours_on(0), hours_on(1), hours_on(2), hours_on(3)}),
                ::testing::ElementsAre(-1, 3, 24, 5, -1));
  };
  Eventually("the stretch to be added up", [&] {
    core::Reader reader = rig_.Read();
    return !Must(metal::IsUptimeOverdue(reader, rig_.Get("n1")));
  });
  expect_three_days();
  EXPECT_EQ(footprint().at("lab/cores"), 4);

  rig_.bmcs.Edit("n1", [](FakeChassis& chassis) { chassis.unreachable = true; });
  Eventually("the silence", [&] { return !rig_.Get("n1").status().bmc_error().empty(); });
  cloud_.clock().Advance(10h);
  expect_three_days();
  EXPECT_EQ(footprint().size(), 1);
  EXPECT_EQ(footprint().count("lab/nic_mbps/20000"), 1);
}

TEST_F(NodesTest, ANewNodeThatIsOnIsNotRebootedToBeInspected) {
  rig_.AddImage();
  rig_.bmcs.Edit("n1", [](FakeChassis& chassis) { chassis.on = true; });

  EXPECT_TRUE(core::IsReady(rig_.Add("n1", 0)));

  EXPECT_EQ(rig_.bmcs.Look("n1").pressed, "");
  EXPECT_ERROR(metal::CheckClaimable(rig_.Get("n1"), "lab"), kFailedPrecondition, "not known");
  EXPECT_EQ(rig_.Do("n1", v1::Node::INSPECT).status().cores(), 24);
}

TEST_F(NodesTest, AnInspectionThatEndsBadlySwitchesOffAndClearsUp) {
  EXPECT_THAT(rig_.Add("n1", 0).status().reason(), HasSubstr("image default/os does not exist"));
  rig_.AddImage();
  rig_.bmcs.agent_answers = false;
  const auto begin = [&] {
    Must(rig_.Ask("n1", v1::Node::INSPECT));
    rig_.AwaitReason("n1", "waiting for it to ask for network boot");
    EXPECT_TRUE(rig_.bmcs.Look("n1").on);
    EXPECT_ERROR(metal::CheckClaimable(rig_.Get("n1"), "lab"), kFailedPrecondition, "inspected");
  };
  const auto expect_ended = [&](const char* words) {
    EXPECT_THAT(rig_.Settled("n1").status().reason(), HasSubstr(words));
    EXPECT_FALSE(rig_.bmcs.Look("n1").on);
    EXPECT_EQ(rig_.CountParts("n1"), 0);
  };

  begin();
  cloud_.clock().Advance(21min);
  expect_ended("did not ask for network boot");

  begin();
  ASSERT_OK(cloud_.Commit([](core::Transaction& txn) { return core::CancelOperation(txn, NodeKey("n1")); }));
  expect_ended("cancelled");

  begin();
  ASSERT_OK(cloud_.Delete(NodeKey("n1")));
  cloud_.WaitUntilGone(NodeKey("n1"));
  EXPECT_FALSE(rig_.bmcs.Look("n1").on);
  EXPECT_TRUE(Must(rig_.Read().ListAll<v1::Network>()).empty());
}

TEST_F(NodesTest, OneMachineCannotBeTwoNodes) {
  rig_.AddImage();
  rig_.Add("n1", 0);
  EXPECT_THAT(rig_.Add("n2", 0).status().reason(), HasSubstr("registered already, as node n1"));
}

TEST_F(NodesTest, TheDoctorFindsAClaimWithoutAServer) {
  rig_.Add("n1");
  EXPECT_TRUE(cloud_.runner().Diagnose().healthy());
  ASSERT_OK(rig_.ClaimOne("gone"));
  EXPECT_THAT(cloud_.runner().Diagnose().DebugString(), HasSubstr("held by server lab/gone"));
}

}  // namespace
}  // namespace tutti
