// The methods of Piano and Piccolo that are about monitoring.
#pragma once

#include "api/transport/method_table.h"
#include "cloud/monitoring/metric_source.h"
#include "cloud/monitoring/server_log.h"

namespace tutti::api::hcc {

// It runs on `readers`, as a history may be long.
void AddTelegraph(MethodTable& table, monitoring::MetricSource& source, ThreadPool& readers);

// WriteServerAction and WriteServerAlarm.
void AddServerLogMethods(MethodTable& table, monitoring::ServerLog& log);

// An alarm's detail may end with "!ViolinToken!" and a token, which must not be stored.
struct AlarmDetail {
  std::string text;
  std::string token;
};
AlarmDetail SplitAlarmDetail(const std::string& sent);

}  // namespace tutti::api::hcc
