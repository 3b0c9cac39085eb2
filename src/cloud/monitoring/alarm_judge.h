// Holds threshold alarms against the latest samples. What fires is in the store; for how long a machine has
// disagreed with that is only here, so after a restart of the daemon those durations begin again.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cloud/core/cloud.h"
#include "cloud/monitoring/alarms.h"
#include "cloud/monitoring/metric_source.h"

namespace tutti::monitoring {

// For one thread.
class AlarmJudge {
 public:
  AlarmJudge(core::Cloud& cloud, MetricSource& source) : cloud_(cloud), source_(source) {}

  // Takes all alarms and all machines. One that runs but has no figures leaves its alarms as they are.
  Status Judge(const std::vector<v1::Alarm>& alarms, const std::vector<Machine>& machines);

 private:
  // By alarm and machine, the time of the first of the samples that disagree with the alarm's state.
  using Disagreements = std::map<std::string, Time>;

  std::vector<Turn> TurnsOf(const v1::Alarm& alarm, const std::vector<const Machine*>& running,
                            Disagreements& continuing);

  core::Cloud& cloud_;
  MetricSource& source_;
  Disagreements disagreements_;
};

}  // namespace tutti::monitoring
