#include "cloud/monitoring/alarm_judge.h"

#include <set>

namespace tutti::monitoring {
namespace {

// Each is a write, and a transaction has only so many. The others follow in the next round.
constexpr size_t kMostTurnsAtOnce = 50;

struct Verdict {
  bool breached;
  double value;
};

bool Watches(const v1::AlarmSpec& spec, const core::Key& machine) {
  if (spec.vm().empty() && spec.server().empty()) return true;
  return machine.name == (machine.kind == kVmKind ? spec.vm() : spec.server());
}

std::optional<Verdict> VerdictOn(const v1::AlarmSpec& spec, const Sample& sample) {
  std::optional<Verdict> verdict;
  for (const Reading& reading : sample.readings) {
    if (reading.metric->name != spec.metric()) continue;
    const double value = reading.value();
    verdict = {(spec.has_above() && value > spec.above()) || (spec.has_below() && value < spec.below()),
               value};
    if (verdict->breached) break;
  }
  return verdict;
}

}  // namespace

Status AlarmJudge::Judge(const std::vector<v1::Alarm>& alarms, const std::vector<Machine>& machines) {
  if (alarms.empty() && disagreements_.empty()) return OkStatus();
  std::map<std::string, std::vector<const Machine*>> running;  // By project.
  for (const Machine& machine : machines) {
    if (machine.running) running[machine.key.project].push_back(&machine);
  }
  Status result;
  Disagreements continuing;
  for (const v1::Alarm& alarm : alarms) {
    if (alarm.spec().metric().empty()) continue;
    std::vector<Turn> turns = TurnsOf(alarm, running[alarm.metadata().project()], continuing);
    if (turns.empty()) continue;
    turns.resize(std::min(turns.size(), kMostTurnsAtOnce));
    result.Update(cloud_.Commit(core::Caller::System(),
                                [&](core::Transaction& txn) { return RecordTurns(txn, alarm, turns); }));
  }
  disagreements_ = std::move(continuing);
  return result;
}

std::vector<Turn> AlarmJudge::TurnsOf(const v1::Alarm& alarm, const std::vector<const Machine*>& running,
                                      Disagreements& continuing) {
  std::set<std::string> firing;
  for (const v1::AlarmStatus::Firing& entry : alarm.status().firing()) firing.insert(entry.subject());
  std::vector<Turn> turns;
  for (const Machine* machine : running) {
    if (!Watches(alarm.spec(), machine->key)) continue;
    const std::string subject = SubjectOf(machine->key);
    const bool fires = firing.erase(subject) > 0;
    const std::shared_ptr<const Sample> sample = source_.Latest(*machine);
    const std::optional<Verdict> verdict = sample ? VerdictOn(alarm.spec(), *sample) : std::nullopt;
    if (!verdict || verdict->breached == fires) continue;

    const std::string id = fmt::format("{} {} {} {}", alarm.metadata().uid(), alarm.metadata().generation(),
                                       machine->uid, fires);
    const auto earlier = disagreements_.find(id);
    const Time since = continuing[id] = earlier == disagreements_.end() ? sample->time : earlier->second;
    if (sample->time - since >= alarm.spec().duration_seconds() * 1s) {
      turns.push_back({subject, verdict->breached, verdict->value});
    }
  }
  for (const std::string& stopped : firing) turns.push_back({.subject = stopped});
  return turns;
}

}  // namespace tutti::monitoring
