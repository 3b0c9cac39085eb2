// The figures of this daemon, its host and its guests, in Prometheus's text format.
#pragma once

#include <string>

#include "cloud/monitoring/metric_source.h"
#include "live/monitoring/sample_file.h"

namespace tutti::live {

// Has the guests and alarms that the caller may see. The rest is for administrators and operators.
StatusOr<std::string> PrometheusPage(core::Reader& reader, monitoring::MetricSource& source,
                                     const SampleFile& samples, const Path& data_dir);

}  // namespace tutti::live
