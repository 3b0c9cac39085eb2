#include "cloud/iscsi/targets.h"

#include <atomic>

#include "base/agent_contract.h"
#include "base/units.h"
#include "cloud/iscsi/boot.h"
#include "cloud/network/kinds.h"
#include "cloud/storage/setup.h"
#include "reconcile/iscsi/target_reconciler.h"
#include "reconcile/storage/reconcilers.h"
#include "testing/always_ready.h"
#include "testing/test_cloud.h"

namespace tutti {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class FakeTargets final : public iscsi::Driver {
 public:
  Status Apply(const iscsi::TargetPlan& plan, std::function<void()> on_damage) override {
    const std::lock_guard lock(mutex_);
    iscsi::Offer& offer = offers_[plan.id] = {.initiators = plan.initiators};
    for (const iscsi::LunPlan& lun : plan.luns) offer.luns.insert(lun.number);
    on_damage_ = std::move(on_damage);
    return OkStatus();
  }
  Status Remove(iscsi::TargetId target) override {
    const std::lock_guard lock(mutex_);
    offers_.erase(target);
    return OkStatus();
  }
  StatusOr<std::optional<iscsi::Offer>> Inspect(iscsi::TargetId target) override {
    const std::lock_guard lock(mutex_);
    return offers_.contains(target) ? std::optional(offers_.at(target)) : std::nullopt;
  }
  StatusOr<std::set<iscsi::TargetId>> ListTargets() override {
    const std::lock_guard lock(mutex_);
    std::set<iscsi::TargetId> ids;
    for (const auto& [id, offer] : offers_) ids.insert(id);
    return ids;
  }
  Status CheckPrograms() override { return installed ? OkStatus() : FailedPrecondition("install tgt"); }

  // Of the one target.
  std::set<int> luns() {
    const std::lock_guard lock(mutex_);
    return offers_.empty() ? std::set<int>() : offers_.begin()->second.luns;
  }
  void Crash() {
    const std::lock_guard lock(mutex_);
    offers_.clear();
    on_damage_();
  }

  std::atomic<bool> installed = true;

 private:
  std::mutex mutex_;
  std::map<iscsi::TargetId, iscsi::Offer> offers_;
  std::function<void()> on_damage_;
};

struct TargetRig {
  explicit TargetRig(TestCloud& test_cloud) : cloud(test_cloud) {
    core::Registry& kinds = cloud.cloud().kinds();
    storage::RegisterKinds(kinds);
    network::RegisterKinds(kinds, policy);
    kinds.Add(iscsi::TargetRules());
    storage.AddTo(cloud.runner());
    cloud.runner().Add(networks);
    cloud.runner().Add(targets);
    EXPECT_OK(cloud.Commit([](core::Transaction& txn) { return storage::SetUp(txn, {}); }));
    cloud.Start();
    Must(cloud.Create(Named<v1::Network>("lan")));
  }
  ~TargetRig() { cloud.Stop(); }

  void AddVolume(const std::string& name, bool flat = true, bool uploaded = false) {
    auto volume = Named<v1::Volume>(name);
    volume.mutable_spec()->set_size_bytes(kMiB);
    volume.mutable_spec()->set_flat(flat);
    if (uploaded) volume.mutable_spec()->mutable_source()->set_upload(true);
    Must(cloud.Create(volume));
  }

  static v1::IscsiTarget Target(const std::vector<std::string>& volumes, const std::string& name = "disks") {
    auto target = Named<v1::IscsiTarget>(name);
    target.mutable_spec()->set_network("lan");
    for (const std::string& volume : volumes) target.mutable_spec()->add_luns()->set_volume(volume);
    return target;
  }

  v1::Phase SettledPhase() { return cloud.Settled<v1::IscsiTarget>(key).status().phase(); }
  v1::VolumeStatus StatusOfVolume(const std::string& name) {
    return Must(cloud.Get<v1::Volume>(core::KeyFor<v1::Volume>("", name))).status();
  }

  TestCloud& cloud;
  const core::Key key = core::KeyFor<v1::IscsiTarget>("", "disks");
  network::Policy policy{.default_range = Must(Cidr::Parse("10.0.0.0/24"))};
  std::unique_ptr<images::Disks> disks = images::MakeLocalDisks();
  reconcile::StorageReconcilers storage{*disks, cloud.folder() / "pools", {}};
  AlwaysReady<v1::Network> networks;
  FakeTargets driver;
  reconcile::IscsiTargetReconciler targets{driver};
};

TEST(IscsiTargets, SurviveAFailureAtEachStep) {
  FailEachStepInTurn([](TestCloud& cloud) {
    TargetRig rig(cloud);
    rig.AddVolume("a");
    rig.AddVolume("b");
    Must(cloud.Create(TargetRig::Target({"a", "b"})));
    EXPECT_EQ(rig.SettledPhase(), v1::READY);
    EXPECT_THAT(rig.driver.luns(), ElementsAre(1, 2));
    EXPECT_THAT(rig.StatusOfVolume("b").attached_to(), ElementsAre("iscsi-target/disks"));

    Must(cloud.Update<v1::IscsiTarget>(rig.key, [](v1::IscsiTarget& target) {
      target.mutable_spec()->mutable_luns()->DeleteSubrange(0, 1);
    }));
    EXPECT_EQ(rig.SettledPhase(), v1::READY);
    EXPECT_THAT(rig.driver.luns(), ElementsAre(2));
    EXPECT_THAT(rig.StatusOfVolume("a").attached_to(), IsEmpty());

    EXPECT_OK(cloud.Delete(rig.key));
    cloud.WaitUntilGone(rig.key);
    EXPECT_THAT(Must(rig.driver.ListTargets()), IsEmpty());
    EXPECT_THAT(rig.StatusOfVolume("b").attached_to(), IsEmpty());
  });
}

TEST(IscsiTargets, ServeTheOtherLunsAgainWhileOneWaitsForItsContents) {
  TestCloud cloud;
  TargetRig rig(cloud);
  rig.AddVolume("root");
  rig.AddVolume("late", true, true);
  Must(cloud.Create(TargetRig::Target({"root", "late"})));
  Eventually("the root is exported", [&] { return rig.driver.luns() == std::set{1}; });

  rig.driver.Crash();

  Eventually("the root is back", [&] { return rig.driver.luns() == std::set{1}; });
  EXPECT_EQ(Must(cloud.Get<v1::IscsiTarget>(rig.key)).status().phase(), v1::CREATING);
}

TEST(IscsiTargets, DoNotGiveAFreedNumberToTheNextVolume) {
  TestCloud cloud;
  TargetRig rig(cloud);
  rig.AddVolume("a");
  rig.AddVolume("b");
  Must(cloud.Create(TargetRig::Target({"a"})));

  const auto replace = [](v1::IscsiTarget& target) {
    *target.mutable_spec()->mutable_luns() = TargetRig::Target({"b"}).spec().luns();
  };

  EXPECT_EQ(Must(cloud.Update<v1::IscsiTarget>(rig.key, replace)).spec().luns(0).number(), 2);
}

TEST(IscsiTargets, FailWithTheCureWhenTgtIsMissing) {
  TestCloud cloud;
  TargetRig rig(cloud);
  rig.driver.installed = false;
  Must(cloud.Create(TargetRig::Target({})));
  EXPECT_THAT(cloud.Settled<v1::IscsiTarget>(rig.key).status().reason(), HasSubstr("install tgt"));
}

TEST(IscsiTargets, RefuseWhatCannotBeExported) {
  TestCloud cloud;
  TargetRig rig(cloud);
  rig.AddVolume("flat");
  rig.AddVolume("layered", false);
  const auto refusal = [&](const v1::IscsiTarget& target) {
    return MessageOf(cloud.Create(target).status());
  };

  EXPECT_THAT(refusal(TargetRig::Target({"layered"})), HasSubstr("only flat"));
  EXPECT_THAT(refusal(TargetRig::Target({"flat", "flat"})), HasSubstr("listed twice"));
  v1::IscsiTarget target = TargetRig::Target({"flat"});
  target.mutable_spec()->add_initiators("iqn.a,password=x");
  EXPECT_THAT(refusal(target), HasSubstr("no lower-case IQN"));
  target = TargetRig::Target({"flat"});
  target.mutable_spec()->set_chap_secret("has a blank in");
  EXPECT_THAT(refusal(target), HasSubstr("letters and digits"));
  EXPECT_TRUE(
      absl::IsPermissionDenied(cloud.Create(TargetRig::Target({"flat"}), Tenant("default")).status()));
  EXPECT_THAT(rig.StatusOfVolume("flat").attached_to(), IsEmpty());

  Must(cloud.Create(TargetRig::Target({"flat"})));
  EXPECT_THAT(refusal(TargetRig::Target({}, "second")), HasSubstr("has an iSCSI target already"));
  const auto limit = [](v1::Volume& volume) { volume.mutable_spec()->set_iops_limit(10); };
  EXPECT_ERROR(cloud.Update<v1::Volume>(core::KeyFor<v1::Volume>("", "flat"), limit), kFailedPrecondition,
               "cannot enforce");
}

TEST(IscsiBoot, TheScriptHasTheLunInHexadecimalAndNoWayIntoTheAgent) {
  TestCloud cloud;
  TargetRig rig(cloud);
  rig.AddVolume("root");
  v1::IscsiTarget target = TargetRig::Target({"root"});
  target.mutable_spec()->mutable_luns(0)->set_number(26);
  target.mutable_spec()->set_chap_secret("TwelveLetters");
  target = Must(cloud.Create(target));
  const iscsi::NodeCredentials node = iscsi::CredentialsFor(cloud.cloud().sealer(), "server", "one");
  core::Reader reader(cloud.cloud(), core::Caller::System());

  const std::string script = Must(iscsi::BootScript(reader, rig.key, node.initiator, "root"));

  EXPECT_EQ(target.spec().chap_secret(), "");
  EXPECT_THAT(script, HasSubstr("set password TwelveLetters\n"));
  EXPECT_THAT(script, HasSubstr("sanboot iscsi:10.0.0.1:::1a:" + target.status().iqn()));
  EXPECT_THAT(script, HasSubstr(agent::DigestOf(node.agent_token) + "\n"));
  EXPECT_THAT(script, ::testing::Not(HasSubstr(node.agent_token)));
  EXPECT_NE(node.agent_token, iscsi::CredentialsFor(cloud.cloud().sealer(), "server", "two").agent_token);
}

}  // namespace
}  // namespace tutti
