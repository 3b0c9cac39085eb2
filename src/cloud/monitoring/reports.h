// The native API's reads of metrics.
#pragma once

#include "cloud/monitoring/metric_source.h"
#include "tutti/v1/monitoring.pb.h"

namespace tutti::monitoring {

v1::ListMetricsResponse ListMetrics();

StatusOr<v1::MetricHistory> GetMetricHistory(core::Reader& reader, MetricSource& source,
                                             const v1::GetMetricHistoryRequest& request);

StatusOr<v1::ListLoadsResponse> ListLoads(core::Reader& reader, MetricSource& source,
                                          const v1::ListLoadsRequest& request);

}  // namespace tutti::monitoring
