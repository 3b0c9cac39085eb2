#pragma once

#include "api/http/handler.h"
#include "api/transport/method_table.h"
#include "cloud/monitoring/metric_source.h"

namespace tutti::api {

// Histories, which may be long, are read on `readers`.
void AddMonitoringMethods(MethodTable& table, monitoring::MetricSource& source, ThreadPool& readers);

// Serves /metrics to whoever has a token. `page` gives the text that its reader's caller may see.
void AddPrometheusRoute(http::Routes& routes, core::Cloud& cloud,
                        std::function<StatusOr<std::string>(core::Reader&)> page);

}  // namespace tutti::api
