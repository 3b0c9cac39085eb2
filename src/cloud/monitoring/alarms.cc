#include "cloud/monitoring/alarms.h"

#include <algorithm>
#include <cmath>

#include "base/crypto.h"
#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/cloud.h"
#include "cloud/core/quota.h"
#include "cloud/core/timestamps.h"
#include "cloud/monitoring/machines.h"

namespace tutti::monitoring {
namespace {

constexpr int64_t kLongestAlarmSeconds = 24h / 1s;
constexpr size_t kLongestNotice = 300;

Status CheckBound(const Metric& metric, std::string_view field, double bound) {
  if (!std::isfinite(bound) || bound < 0)
    return InvalidArgument("{} is {}; it must be 0 or more", field, bound);
  if (metric.unit == "percent" && bound > 100) {
    return InvalidArgument("{} is {}, but {} goes from 0 to 100", field, bound, metric.name);
  }
  return OkStatus();
}

Status CheckThreshold(const v1::AlarmSpec& spec) {
  if (spec.metric().empty()) return InvalidArgument("spec.metric is missing; `tutti metric list` shows them");
  ASSIGN_OR_RETURN(const Metric* metric, Annotate(FindMetric(spec.metric()), "spec.metric"));
  if (metric->shape == Shape::kCounter) {
    return InvalidArgument("spec.metric: {} is a counter, which only grows; watch a rate or a usage",
                           metric->name);
  }
  if (!spec.has_above() && !spec.has_below()) return InvalidArgument("give spec.above, spec.below or both");
  RETURN_IF_ERROR(CheckBound(*metric, "spec.above", spec.above()));
  RETURN_IF_ERROR(CheckBound(*metric, "spec.below", spec.below()));
  if (spec.has_above() && spec.below() > spec.above()) {
    return InvalidArgument("spec.below is more than spec.above, so the alarm would always fire");
  }
  if (spec.duration_seconds() < 0 || spec.duration_seconds() > kLongestAlarmSeconds) {
    return InvalidArgument("spec.duration_seconds is {}; it must be from 0 to {}", spec.duration_seconds(),
                           kLongestAlarmSeconds);
  }
  if (!spec.vm().empty() && !spec.server().empty()) {
    return InvalidArgument("give spec.vm or spec.server, or neither to watch every machine");
  }
  return spec.vm().empty() ? OkStatus() : CheckIsMeasured(*metric, kVmKind);
}

std::string ConditionOf(const v1::AlarmSpec& spec) {
  std::vector<std::string> bounds;
  if (spec.has_above()) bounds.push_back(fmt::format("above {}", spec.above()));
  if (spec.has_below()) bounds.push_back(fmt::format("below {}", spec.below()));
  std::string text = fmt::format("{} {}", spec.metric(), Join(bounds, " or "));
  if (spec.duration_seconds() > 0) text += " for " + FormatDuration(spec.duration_seconds() * 1s);
  if (!spec.vm().empty()) text += " on vm/" + spec.vm();
  if (!spec.server().empty()) text += " on server/" + spec.server();
  return text;
}

void AddFiring(v1::AlarmStatus& status, const std::string& subject, Time now, double value) {
  v1::AlarmStatus::Firing& firing = *status.add_firing();
  firing.set_subject(subject);
  *firing.mutable_start_time() = core::ToTimestamp(now);
  firing.set_value(value);
}

Status PrepareNotice(core::Change<v1::Alarm>& change) {
  v1::AlarmSpec only_notice;
  only_notice.set_notice(change.after.spec().notice());
  if (!core::Equal(only_notice, change.after.spec())) {
    return InvalidArgument("an alarm with a notice watches no metric; leave the rest of the spec out");
  }
  if (only_notice.notice().size() > kLongestNotice) {
    return InvalidArgument("spec.notice is longer than {} bytes", kLongestNotice);
  }
  v1::AlarmStatus& status = *change.after.mutable_status();
  status.set_state(v1::Alarm::FIRING);
  status.set_condition(only_notice.notice());
  const std::string& owner = change.after.metadata().owner();
  if (change.before == nullptr && !owner.empty()) AddFiring(status, owner, change.txn.now(), 0);
  return OkStatus();
}

Status PrepareAlarm(core::Change<v1::Alarm>& change) {
  const v1::AlarmSpec& spec = change.after.spec();
  if (!spec.notice().empty()) return PrepareNotice(change);
  RETURN_IF_ERROR(CheckThreshold(spec));
  if (change.before != nullptr && core::Equal(change.before->spec(), spec)) return OkStatus();
  v1::AlarmStatus& status = *change.after.mutable_status();
  status.set_state(v1::Alarm::QUIET);
  status.set_condition(ConditionOf(spec));
  status.clear_firing();
  return OkStatus();
}

StatusOr<core::Key> KeyOfRaised(core::Reader& reader, const core::Key& subject, std::string_view reason) {
  ASSIGN_OR_RETURN(const core::Resource owner, reader.AsSystem([&] { return reader.GetAny(subject); }));
  const std::string role = "alarm-" + HexEncode(Sha256(reason)).substr(0, 6);
  return core::KeyFor<v1::Alarm>(subject.project, core::ChildName(owner.metadata(), role));
}

void ApplyTurn(core::Transaction& txn, const Turn& turn, v1::Alarm& alarm) {
  v1::AlarmStatus& status = *alarm.mutable_status();
  auto& firing = *status.mutable_firing();
  const auto found = std::find_if(firing.begin(), firing.end(),
                                  [&](const auto& entry) { return entry.subject() == turn.subject; });
  if (turn.fires == (found != firing.end())) return;
  if (turn.fires) {
    AddFiring(status, turn.subject, txn.now(), turn.value.value_or(0));
  } else {
    firing.erase(found);
  }
  status.set_state(firing.empty() ? v1::Alarm::QUIET : v1::Alarm::FIRING);

  const size_t slash = turn.subject.find('/');
  const core::Key machine{turn.subject.substr(0, slash), alarm.metadata().project(),
                          turn.subject.substr(slash + 1)};
  txn.Audit(machine, turn.fires ? kFiredAction : kClearedAction,
            fmt::format("{} ({}): {}", alarm.metadata().name(), status.condition(),
                        turn.value ? fmt::format("now {:.1f}", *turn.value) : "the machine does not run"));
}

}  // namespace

core::KindRules<v1::Alarm> AlarmRules() { return {.prepare = PrepareAlarm}; }

Status RaiseAlarm(core::Transaction& txn, const core::Key& subject, std::string_view reason,
                  std::string_view detail) {
  ASSIGN_OR_RETURN(const core::Key key, KeyOfRaised(txn, subject, reason));
  ASSIGN_OR_RETURN(const std::optional<core::Resource> raised, txn.Load(key));
  if (raised) return OkStatus();
  const std::string text = detail.empty() ? std::string(reason) : fmt::format("{}: {}", reason, detail);
  txn.Audit(subject, kFiredAction, text);
  const std::string quota = txn.cloud().kinds().Of(v1::Alarm::descriptor()).quota_name();
  ASSIGN_OR_RETURN(const std::optional<int64_t> room, core::RemainingQuota(txn, key.project, quota));
  if (room == 0) return OkStatus();
  v1::Alarm alarm;
  alarm.mutable_metadata()->set_project(key.project);
  alarm.mutable_metadata()->set_name(key.name);
  alarm.mutable_spec()->set_notice(Abbreviate(text, kLongestNotice - 10));
  return txn.AsSystem([&] { return txn.Create(alarm, {.owner = subject}).status(); });
}

Status ClearAlarm(core::Transaction& txn, const core::Key& subject, std::string_view reason) {
  ASSIGN_OR_RETURN(const core::Key key, KeyOfRaised(txn, subject, reason));
  ASSIGN_OR_RETURN(const std::optional<core::Resource> raised, txn.Load(key));
  if (!raised) return OkStatus();
  txn.Audit(subject, kClearedAction, reason);
  return txn.AsSystem([&] { return txn.Delete(key).status(); });
}

Status RecordTurns(core::Transaction& txn, const v1::Alarm& judged, const std::vector<Turn>& turns) {
  ASSIGN_OR_RETURN(const std::optional<v1::Alarm> present, txn.Find<v1::Alarm>(core::KeyOf(judged)));
  if (!present || present->metadata().uid() != judged.metadata().uid() ||
      present->metadata().generation() != judged.metadata().generation()) {
    return OkStatus();
  }
  const auto apply = [&](v1::Alarm& alarm, core::PrivatePart& /*private_part*/) {
    for (const Turn& turn : turns) ApplyTurn(txn, turn, alarm);
    return OkStatus();
  };
  return txn.Amend<v1::Alarm>(core::KeyOf(judged), apply).status();
}

}  // namespace tutti::monitoring
