// The kind Alarm. Whatever fires or clears is an event of the resource that it is about, with one of the two
// actions below.
#pragma once

#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/monitoring.pb.h"

namespace tutti::monitoring {

inline constexpr std::string_view kFiredAction = "alarm";
inline constexpr std::string_view kClearedAction = "alarm-clear";

core::KindRules<v1::Alarm> AlarmRules();

// For trouble that Tutti finds by itself, such as a failed backup. The alarm fires until it is cleared, a
// user deletes it or `subject` goes; meanwhile a repeat with the same reason does nothing. A project that has
// no quota left for it gets only the event. `subject` is in a project. Both are unchecked.
Status RaiseAlarm(core::Transaction& txn, const core::Key& subject, std::string_view reason,
                  std::string_view detail);
Status ClearAlarm(core::Transaction& txn, const core::Key& subject, std::string_view reason);

// A threshold alarm begins or ceases to fire for one machine.
struct Turn {
  std::string subject;  // As in AlarmStatus.Firing.
  bool fires = false;
  std::optional<double> value;  // Nothing if the machine no longer runs.
};

// Skips what is so already, and everything if the alarm is no longer the one that was `judged`.
Status RecordTurns(core::Transaction& txn, const v1::Alarm& judged, const std::vector<Turn>& turns);

inline std::string SubjectOf(const core::Key& key) { return key.kind + "/" + key.name; }

}  // namespace tutti::monitoring
