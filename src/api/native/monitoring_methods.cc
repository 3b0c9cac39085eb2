#include "api/native/monitoring_methods.h"

#include "api/native/standard_methods.h"
#include "api/transport/dispatcher.h"
#include "api/transport/slow_query.h"
#include "base/strings.h"
#include "cloud/iam/tokens.h"
#include "cloud/monitoring/reports.h"

namespace tutti::api {

void AddMonitoringMethods(MethodTable& table, monitoring::MetricSource& source, ThreadPool& readers) {
  AddStandardMethods<v1::Alarm>(table);
  table
      .Query<v1::ListMetricsRequest>(
          "tutti.v1.MetricService.ListMetrics", Permission::kSignedIn,
          [](core::Reader& /*reader*/, const auto& /*request*/) { return monitoring::ListMetrics(); })
      .At("GET", "/tutti/v1/metrics");
  const auto get_history = [&source](core::Reader& reader, const v1::GetMetricHistoryRequest& request) {
    return monitoring::GetMetricHistory(reader, source, request);
  };
  table
      .Async<v1::GetMetricHistoryRequest>("tutti.v1.MetricService.GetMetricHistory", Permission::kSignedIn,
                                          SlowQuery(table.cloud(), readers, get_history))
      .At("GET", "/tutti/v1/projects/{project}/metric-histories/{name}");
  table
      .Query<v1::ListLoadsRequest>("tutti.v1.MetricService.ListLoads", Permission::kSignedIn,
                                   [&source](core::Reader& reader, const auto& request) {
                                     return monitoring::ListLoads(reader, source, request);
                                   })
      .At("GET", "/tutti/v1/projects/{project}/loads")
      .At("GET", "/tutti/v1/loads");
}

void AddPrometheusRoute(http::Routes& routes, core::Cloud& cloud,
                        std::function<StatusOr<std::string>(core::Reader&)> page) {
  static constexpr const char* kPath = "/metrics";
  routes.Add(
      "GET", kPath, [&cloud, page = std::move(page)](const http::Request& request) -> StatusOr<http::Reply> {
        if (request.path != kPath) return NotFound("there is no route {}", Abbreviate(request.path, 200));
        const std::string token = TokenFrom(request.Header("authorization"), "");
        if (token.empty()) return Unauthenticated("this needs a token; get one with `tutti token create`");
        core::Reader stranger(cloud, core::Caller());
        ASSIGN_OR_RETURN(core::Caller caller, iam::Authenticate(stranger, token));
        core::Reader reader(cloud, std::move(caller));
        ASSIGN_OR_RETURN(std::string text, page(reader));
        return http::Response{.headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                              .body = std::move(text)};
      });
}

}  // namespace tutti::api
