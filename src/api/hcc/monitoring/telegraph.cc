// Piano's Telegraph. The original pastes the request into an InfluxDB query and returns InfluxDB's answer.
// Here each word must be one of a fixed list, and the answer has the same shape.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "api/hcc/monitoring/methods.h"
#include "api/hcc/monitoring/question.h"
#include "api/hcc/service.h"
#include "api/transport/slow_query.h"
#include "hcc/piano.pb.h"

namespace tutti::api::hcc {
namespace {

using Json = nlohmann::ordered_json;

constexpr uint64_t kMetricQueryFailed = 77032;

Json TimeAsJson(Time time, Duration period) {
  if (period != 0s) return time.time_since_epoch() / period;
  std::string text = FormatTime(time);
  const int64_t milliseconds = time.time_since_epoch() % 1s / 1ms;
  if (milliseconds != 0) text.insert(text.size() - 1, fmt::format(".{:03}", milliseconds));
  return text;
}

Json CellAsJson(const std::optional<double>& cell) {
  constexpr double kLargestExactInteger = 9e15;
  if (!cell) return nullptr;
  if (*cell == std::floor(*cell) && *cell < kLargestExactInteger) return static_cast<int64_t>(*cell);
  return *cell;
}

std::string AnswerAsJson(const Question& question, const monitoring::Tables& tables) {
  Json all_series;  // Null while it is empty, as in the original.
  for (const auto& [device, rows] : tables) {
    std::map<std::string, std::string> tags = question.fixed_tags;
    if (question.query.by_device) tags[question.device_tag] = device;
    Json values = Json::array();
    for (const monitoring::Row& row : rows) {
      Json& line = values.emplace_back(Json::array({TimeAsJson(row.time, question.period)}));
      for (const std::optional<double>& cell : row.cells) line.push_back(CellAsJson(cell));
    }
    Json& series = all_series.emplace_back();
    series["name"] = question.measurement;
    if (!tags.empty()) series["tags"] = tags;
    series["columns"] = question.titles;
    series["values"] = std::move(values);
  }
  Json result;
  result["Series"] = std::move(all_series);
  result["Messages"] = nullptr;
  return "[" + result.dump() + "]";
}

StatusOr<RpcPiano::ResMonitoringData> Telegraph(core::Reader& reader, monitoring::MetricSource& source,
                                                const MsgType::MetricInfo& info) {
  if (info.uuid().empty()) return InvalidArgument("metricInfo.uuid is missing");
  ASSIGN_OR_RETURN(const monitoring::Machine machine, monitoring::GetMachineByUid(reader, info.uuid()));
  ASSIGN_OR_RETURN(const Question question, ReadQuestion(info, machine, reader.now()));
  ASSIGN_OR_RETURN(monitoring::Tables tables, source.Answer(machine, question.query));
  if (question.oldest_first) {
    for (auto& table : tables) std::ranges::reverse(table.second);
  }
  RpcPiano::ResMonitoringData response;
  response.mutable_monitoringdata()->set_uuid(info.uuid());
  response.mutable_monitoringdata()->set_result(AnswerAsJson(question, tables));
  return response;
}

}  // namespace

void AddTelegraph(MethodTable& table, monitoring::MetricSource& source, ThreadPool& readers) {
  const auto answer = [&source](core::Reader& reader, const RpcPiano::ReqMetricInfo& request) {
    return Telegraph(reader, source, request.metricinfo());
  };
  Service(table, "RpcPiano.Piano", kPiano)
      .Async<RpcPiano::ReqMetricInfo>("Telegraph", Permission::kSignedIn,
                                      SlowQuery(table.cloud(), readers, answer),
                                      {.unreachable = kMetricQueryFailed, .internal = kMetricQueryFailed});
}

}  // namespace tutti::api::hcc
