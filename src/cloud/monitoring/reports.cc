#include "cloud/monitoring/reports.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/timestamps.h"

namespace tutti::monitoring {
namespace {

constexpr int kMostMetricsInHistory = 16;
constexpr int64_t kLongestSpanSeconds = std::chrono::days(400) / 1s;
constexpr int64_t kMostSteps = 2000;
constexpr int64_t kUsualSteps = 300;
constexpr int64_t kLatestEndSeconds = UINT32_MAX;
constexpr int kLargestLoadPage = 1000;
// The columns that a query has for each metric.
constexpr std::array kPointColumns = {Aggregate::kMean, Aggregate::kMin, Aggregate::kMax};

Status ChooseRange(const v1::GetMetricHistoryRequest& request, Time now, Query& query) {
  const int64_t span = request.span_seconds() == 0 ? 1h / 1s : request.span_seconds();
  if (span < 0 || span > kLongestSpanSeconds) {
    return InvalidArgument("span_seconds is {}; it must be from 1 to {}, which is 400 days", span,
                           kLongestSpanSeconds);
  }
  if (request.end_time().seconds() < 0 || request.end_time().seconds() > kLatestEndSeconds) {
    return InvalidArgument("end_time must be in the years 1970 to 2105");
  }
  const auto step_for = [span](int64_t steps) { return (span + steps - 1) / steps; };
  const int64_t step = request.step_seconds() == 0 ? step_for(kUsualSteps) : request.step_seconds();
  if (step < step_for(kMostSteps) || step > span) {
    return InvalidArgument("step_seconds is {}; for a span of {} it must be from {} to {}", step,
                           FormatDuration(span * 1s), step_for(kMostSteps), span);
  }
  query.until = request.has_end_time() ? core::FromTimestamp(request.end_time()) : now;
  query.after = query.until - span * 1s;
  query.step = step * 1s;
  return OkStatus();
}

Status ChooseColumns(const v1::GetMetricHistoryRequest& request, const Machine& machine, Query& query) {
  if (request.metrics_size() > kMostMetricsInHistory) {
    return InvalidArgument("{} metrics are asked for; the limit is {}", request.metrics_size(),
                           kMostMetricsInHistory);
  }
  std::vector<std::string> names(request.metrics().begin(), request.metrics().end());
  if (names.empty()) names = {"cpu.usage_active", "mem.used_percent"};
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(const Metric* metric, FindMetric(name));
    RETURN_IF_ERROR(CheckIsMeasured(*metric, machine.key.kind));
    for (const Aggregate aggregate : kPointColumns) query.columns.push_back({metric, aggregate});
  }
  return OkStatus();
}

v1::MetricHistory::Series SeriesOf(const std::vector<Row>& rows, size_t column) {
  v1::MetricHistory::Series series;
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    if (!row->cells[column]) continue;
    v1::MetricHistory::Point& point = *series.add_points();
    *point.mutable_time() = core::ToTimestamp(row->time);
    point.set_mean(*row->cells[column]);
    point.set_min(*row->cells[column + 1]);
    point.set_max(*row->cells[column + 2]);
  }
  return series;
}

void ShowFigures(const Sample& sample, v1::Load& load) {
  *load.mutable_time() = core::ToTimestamp(sample.time);
  if (const auto cpu = sample.Total("cpu.usage_active")) load.set_cpu_percent(*cpu);
  const auto show = [&](std::string_view metric, void (v1::Load::*set)(int64_t)) {
    if (const auto total = sample.Total(metric)) (load.*set)(std::llround(*total));
  };
  show("mem.used", &v1::Load::set_memory_used_bytes);
  show("mem.total", &v1::Load::set_memory_bytes);
  show("diskio.read_rate", &v1::Load::set_read_bytes_per_second);
  show("diskio.write_rate", &v1::Load::set_written_bytes_per_second);
  show("net.recv_rate", &v1::Load::set_received_bytes_per_second);
  show("net.sent_rate", &v1::Load::set_sent_bytes_per_second);
}

}  // namespace

v1::ListMetricsResponse ListMetrics() {
  v1::ListMetricsResponse response;
  for (const Metric& metric : AllMetrics()) {
    v1::Metric& shown = *response.add_metrics();
    shown.set_name(std::string(metric.name));
    shown.set_unit(std::string(metric.unit));
    shown.set_counter(metric.shape == Shape::kCounter);
    shown.set_servers_only(metric.servers_only);
    shown.set_description(std::string(metric.description));
  }
  return response;
}

StatusOr<v1::MetricHistory> GetMetricHistory(core::Reader& reader, MetricSource& source,
                                             const v1::GetMetricHistoryRequest& request) {
  ASSIGN_OR_RETURN(const Machine machine,
                   GetMachine(reader, request.kind(), request.project(), request.name()));
  Query query{.by_device = true};
  RETURN_IF_ERROR(ChooseRange(request, reader.now(), query));
  RETURN_IF_ERROR(ChooseColumns(request, machine, query));
  ASSIGN_OR_RETURN(const Tables tables, source.Answer(machine, query));

  v1::MetricHistory history;
  history.set_step_seconds(query.step / 1s);
  for (size_t column = 0; column < query.columns.size(); column += kPointColumns.size()) {
    for (const auto& [device, rows] : tables) {
      v1::MetricHistory::Series series = SeriesOf(rows, column);
      if (series.points().empty()) continue;
      series.set_metric(std::string(query.columns[column].metric->name));
      series.set_unit(std::string(query.columns[column].metric->unit));
      series.set_device(device);
      *history.add_series() = std::move(series);
    }
  }
  return history;
}

StatusOr<v1::ListLoadsResponse> ListLoads(core::Reader& reader, MetricSource& source,
                                          const v1::ListLoadsRequest& request) {
  if (request.page_size() < 0 || request.page_size() > kLargestLoadPage) {
    return InvalidArgument("page_size must be from 0 to {}", kLargestLoadPage);
  }
  const std::optional<core::Key> first =
      request.page_token().empty() ? core::Key() : core::Key::FromPath(request.page_token());
  if (!first) return InvalidArgument("page_token does not come from this list; start again without it");
  ASSIGN_OR_RETURN(
      const std::vector<Machine> machines,
      ListMachines(reader, {.project = request.project(), .all_projects = request.all_projects()}));
  v1::ListLoadsResponse response;
  for (const Machine& machine : machines) {
    if (!machine.running || machine.key < *first) continue;
    if (response.loads_size() == (request.page_size() == 0 ? kLargestLoadPage : request.page_size())) {
      response.set_next_page_token(machine.key.Path());
      break;
    }
    v1::Load& load = *response.add_loads();
    load.set_project(machine.key.project);
    load.set_kind(machine.key.kind);
    load.set_name(machine.key.name);
    if (const auto sample = source.Latest(machine)) ShowFigures(*sample, load);
  }
  return response;
}

}  // namespace tutti::monitoring
