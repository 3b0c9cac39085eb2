// The real collector, rules and store, with machines that are only records and a probe that the test scripts.
#include "live/monitoring/collector.h"

#include <cmath>
#include <future>

#include "cloud/core/audit.h"
#include "cloud/monitoring/reports.h"
#include "cloud/monitoring/server_log.h"
#include "live/monitoring/figures.h"
#include "testing/test_cloud.h"
#include "tutti/v1/compute.pb.h"
#include "tutti/v1/server.pb.h"

namespace tutti::monitoring {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class NoRefusals final : public core::RefusalLog {
 public:
  void Append(const v1::Event& /*event*/) override {}
  std::vector<v1::Event> Recent() const override { return {}; }
};

core::Key VmKey(const std::string& name) { return core::KeyFor<v1::Vm>("", name); }
core::Key AlarmKey(const std::string& name) { return core::KeyFor<v1::Alarm>("", name); }

class CollectorTest : public ::testing::Test {
 protected:
  CollectorTest() {
    core::Registry& kinds = test_.cloud().kinds();
    kinds.Add(core::KindRules<v1::Vm>{.prepare = [](core::Change<v1::Vm>& change) {
      change.after.mutable_status()->set_power(change.after.spec().power());
      change.after.mutable_status()->set_host(change.txn.cloud().host_name());
      return OkStatus();
    }});
    kinds.Add(core::KindRules<v1::Server>{});
    kinds.Add(AlarmRules());
    Restart();
    AddVm("web");
  }

  void Restart() {
    collector_.emplace(test_.cloud(), file_, 10s);
    collector_->AddProbe(
        kVmKind, [this](core::Reader& /*reader*/, const core::Key& key) { return probe_(key.name); }, 2);
  }

  void AddVm(const std::string& name, const std::string& project = "") {
    auto vm = Named<v1::Vm>(name, project);
    vm.mutable_spec()->set_power(v1::Vm::RUNNING);
    Must(test_.Create(vm));
  }

  StatusOr<v1::Alarm> AddAlarm(const std::function<void(v1::AlarmSpec&)>& edit = {}) {
    auto alarm = Named<v1::Alarm>("full");
    alarm.mutable_spec()->set_metric("mem.used_percent");
    alarm.mutable_spec()->set_above(80);
    if (edit) edit(*alarm.mutable_spec());
    return test_.Create(alarm);
  }

  // Changes are announced in order, so once this one is, the collector has heard of the earlier ones.
  void AwaitAnnouncements() {
    std::atomic<bool> heard = false;
    const std::string name = fmt::format("marker-{}", ++markers_);
    const auto subscription = test_.cloud().changes().Subscribe([&](const core::ChangeNotice& notice) {
      if (notice.key.name == name) heard = true;
    });
    test_.AddProject(name);
    Eventually("the change to be announced", [&] { return heard.load(); });
  }

  // A round every ten seconds, in which all machines use this much memory.
  void Rounds(std::initializer_list<double> percents) {
    for (const double percent : percents) {
      AwaitAnnouncements();
      percent_ = percent;
      test_.clock().Advance(10s);
      collector_->RunRound();
    }
  }

  std::vector<std::string> Firing() {
    std::vector<std::string> subjects;
    const auto alarm = Must(test_.Get<v1::Alarm>(AlarmKey("full")));
    for (const auto& firing : alarm.status().firing()) subjects.push_back(firing.subject());
    EXPECT_EQ(alarm.status().state(), subjects.empty() ? v1::Alarm::QUIET : v1::Alarm::FIRING);
    return subjects;
  }

  // Of the machine "web", oldest first.
  std::vector<std::string> AlarmEvents() {
    v1::ListEventsRequest request;
    request.set_name("web");
    request.set_page_size(1000);
    std::vector<std::string> lines;
    const auto listed = Must(core::ListEvents(*Reading(), NoRefusals(), request));
    for (const v1::Event& event : listed.events()) {
      if (event.action().starts_with("alarm"))
        lines.insert(lines.begin(), event.action() + " " + event.detail());
    }
    return lines;
  }

  std::unique_ptr<core::Reader> Reading(core::Caller caller = core::Caller::LocalAdministrator()) {
    return std::make_unique<core::Reader>(test_.cloud(), std::move(caller));
  }
  Machine MachineNamed(const std::string& name) { return Must(GetMachine(*Reading(), "", "", name)); }

  size_t SamplesKept(const Machine& machine) {
    size_t count = 0;
    EXPECT_OK(file_.Scan(machine.uid, Time(), Time::max(),
                         [&](const Sample& /*sample*/) { return ++count, true; }));
    return count;
  }

  TestCloud test_;
  live::SampleFile file_{test_.folder() / "metrics", kGiB};
  std::atomic<double> percent_ = 0;
  std::function<StatusOr<live::Measurement>(const std::string&)> probe_ =
      [this](const std::string& /*name*/) {
        return live::Measurement{"run", SampleWith({}, {{"mem.used_percent", percent_.load()}})};
      };
  int markers_ = 0;
  std::optional<live::Collector> collector_;
};

TEST_F(CollectorTest, AnAlarmWaitsOutItsDurationBothWays) {
  ASSERT_OK(AddAlarm([](v1::AlarmSpec& spec) { spec.set_duration_seconds(19); }));
  Rounds({90, 90, 10, 90, 90});
  EXPECT_THAT(Firing(), IsEmpty());
  Rounds({95, 10, 10, 90, 10, 10});
  EXPECT_THAT(Firing(), ElementsAre("vm/web"));
  Rounds({5});
  EXPECT_THAT(Firing(), IsEmpty());
  EXPECT_THAT(AlarmEvents(), ElementsAre("alarm full (mem.used_percent above 80 for 19s): now 95.0",
                                         "alarm-clear full (mem.used_percent above 80 for 19s): now 5.0"));
}

TEST_F(CollectorTest, AnAlarmFiresOnceAcrossRestartsAndSilenceAndClearsWithAStop) {
  ASSERT_OK(AddAlarm());
  Rounds({90, 90});
  Restart();
  probe_ = [](const std::string& /*name*/) { return Unavailable("no answer"); };
  Rounds({0, 0, 0});
  EXPECT_THAT(Firing(), ElementsAre("vm/web"));
  core::Findings findings;
  collector_->Check(findings);
  EXPECT_THAT(findings.diagnosis().DebugString(), HasSubstr("cannot be measured: no answer"));

  ASSERT_OK(
      test_.Update<v1::Vm>(VmKey("web"), [](v1::Vm& vm) { vm.mutable_spec()->set_power(v1::Vm::STOPPED); }));
  Rounds({0});
  EXPECT_THAT(AlarmEvents(), ElementsAre(HasSubstr("now 90.0"), HasSubstr("does not run")));
}

TEST_F(CollectorTest, AnAlarmSeesEveryMachineOfItsProjectOrTheOneItNames) {
  test_.AddProject("other");
  AddVm("stranger", "other");
  for (int i = 0; i < 140; ++i) AddVm(fmt::format("vm{}", i));  // More than one transaction holds.
  ASSERT_OK(AddAlarm());
  Rounds({90, 90, 90, 90});
  EXPECT_EQ(Firing().size(), 141);

  ASSERT_OK(test_.Update<v1::Alarm>(AlarmKey("full"),
                                    [](v1::Alarm& alarm) { alarm.mutable_spec()->set_vm("web"); }));
  Rounds({90});
  EXPECT_THAT(Firing(), ElementsAre("vm/web"));
  ASSERT_OK(test_.Delete(VmKey("web")));
  test_.Start();
  test_.WaitUntilGone(AlarmKey("full"));
}

TEST_F(CollectorTest, AnAlarmThatCouldNeverWorkIsRefused) {
  using Spec = v1::AlarmSpec;
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.set_metric("mem.use"); }), kInvalidArgument, "mem has total");
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.set_metric("net.bytes_sent"); }), kInvalidArgument, "counter");
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.clear_above(); }), kInvalidArgument, "spec.above");
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.set_above(NAN); }), kInvalidArgument, "spec.above");
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.set_above(101); }), kInvalidArgument, "0 to 100");
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.set_below(90); }), kInvalidArgument, "always");
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.set_duration_seconds(-1); }), kInvalidArgument, "duration");
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.set_vm("absent"); }), kNotFound, "absent");
  EXPECT_ERROR(AddAlarm([](Spec& spec) { spec.set_vm("web"), spec.set_metric("swap.used"); }),
               kInvalidArgument, "only on servers");
}

TEST_F(CollectorTest, ARaisedAlarmStandsOnceUntilItIsCleared) {
  const auto raise = [](core::Transaction& txn) {
    return RaiseAlarm(txn, VmKey("web"), "backup failed", "no room");
  };
  const auto clear = [](core::Transaction& txn) { return ClearAlarm(txn, VmKey("web"), "backup failed"); };
  for (int i = 0; i < 2; ++i) ASSERT_OK(test_.Commit(raise, Tenant("default")));
  Rounds({0});
  const auto alarms = Must(Reading()->ListAll<v1::Alarm>());
  ASSERT_EQ(alarms.size(), 1);
  EXPECT_EQ(alarms[0].status().firing(0).subject(), "vm/web");
  for (int i = 0; i < 2; ++i) ASSERT_OK(test_.Commit(clear));
  EXPECT_THAT(Must(Reading()->ListAll<v1::Alarm>()), IsEmpty());
  EXPECT_THAT(AlarmEvents(), ElementsAre("alarm backup failed: no room", "alarm-clear backup failed"));

  test_.AddProject("small", {{"alarms", 0}});
  AddVm("web", "small");
  EXPECT_OK(test_.Commit([](core::Transaction& txn) {
    return RaiseAlarm(txn, {"vm", "small", "web"}, "failed", "");
  }));
}

TEST_F(CollectorTest, ACallersLogLinesAreRationed) {
  ServerLog log(test_.clock());
  const auto write = [&](core::Transaction& txn) { return log.AddAlarm(txn, VmKey("web"), "hot", ""); };
  EXPECT_ERROR(test_.Commit(write, Tenant("default", v1::VIEWER)), kPermissionDenied, "editor");
  Status written;
  for (int i = 0; i < 300 && written.ok(); ++i) written = test_.Commit(write);
  EXPECT_ERROR(written, kResourceExhausted, "too many log entries");
  EXPECT_GE(AlarmEvents().size(), 200);
  test_.clock().Advance(10s);
  EXPECT_OK(test_.Commit(write));
}

TEST_F(CollectorTest, SamplesGoWithTheirMachineAlsoIfTheDaemonWasDown) {
  AddVm("db");
  Rounds({1, 2});
  const Machine web = MachineNamed("web");
  const Machine db = MachineNamed("db");
  EXPECT_EQ(SamplesKept(web), 2);
  ASSERT_OK(test_.Delete(web.key));
  AddVm("web");
  Rounds({3});
  EXPECT_EQ(SamplesKept(web), 0);
  EXPECT_EQ(SamplesKept(MachineNamed("web")), 1);

  collector_.reset();
  ASSERT_OK(test_.Delete(db.key));
  Restart();
  Rounds({4});
  EXPECT_EQ(SamplesKept(db), 0);
}

TEST_F(CollectorTest, AMachineThatHangsIsAskedOnceAndHoldsUpNoOther) {
  AddVm("slow");
  std::promise<void> release;
  std::atomic<int> asked = 0;
  probe_ = [&, released = release.get_future().share(), answer = probe_](const std::string& name) {
    if (name == "slow") ++asked, released.wait();
    return answer(name);
  };
  Rounds({1, 2});
  EXPECT_EQ(SamplesKept(MachineNamed("web")), 2);
  EXPECT_EQ(asked, 1);
  release.set_value();
  collector_->Stop();
}

TEST_F(CollectorTest, ANewRunOfAMachineBeginsWithoutRates) {
  probe_ = [this](const std::string& /*name*/) {
    return live::Measurement{percent_ < 5000 ? "first" : "second",
                             SampleWith({}, {{"net.bytes_sent", percent_.load()}})};
  };
  Rounds({0, 1000});
  EXPECT_NEAR(collector_->Latest(MachineNamed("web"))->Total("net.sent_rate").value_or(0), 75, 25);
  Rounds({9000});
  EXPECT_FALSE(collector_->Latest(MachineNamed("web"))->Total("net.sent_rate"));
  test_.clock().Advance(1min);
  EXPECT_EQ(collector_->Latest(MachineNamed("web")), nullptr);
}

TEST_F(CollectorTest, LoadsComeInPages) {
  AddVm("a");
  AddVm("z");
  v1::ListLoadsRequest request;
  request.set_page_size(2);
  const auto first = Must(ListLoads(*Reading(), *collector_, request));
  request.set_page_token(first.next_page_token());
  const auto second = Must(ListLoads(*Reading(), *collector_, request));
  EXPECT_EQ(first.loads_size(), 2);
  ASSERT_EQ(second.loads_size(), 1);
  EXPECT_EQ(second.loads(0).name(), "z");
  EXPECT_EQ(second.next_page_token(), "");
}

}  // namespace
}  // namespace tutti::monitoring
