// Piano's Telegraph. The original pastes the request into an InfluxDB query and returns InfluxDB's answer.
// Here each word must be one of a fixed list, and the answer has the same shape.
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "api/hcc/monitoring/methods.h"
#include "api/hcc/service.h"
#include "api/transport/slow_query.h"
#include "base/strings.h"
#include "base/units.h"
#include "hcc/piano.pb.h"

namespace tutti::api::hcc {
namespace {

using Json = nlohmann::ordered_json;
using monitoring::Aggregate;

constexpr uint64_t kMetricQueryFailed = 77032;
constexpr size_t kMostFields = 32;
constexpr size_t kLongestList = 1024;

template <class Meaning>
using Word = std::pair<std::string_view, Meaning>;

constexpr auto kFunctions = std::to_array<Word<Aggregate>>({{"mean", Aggregate::kMean},
                                                            {"min", Aggregate::kMin},
                                                            {"max", Aggregate::kMax},
                                                            {"sum", Aggregate::kSum},
                                                            {"count", Aggregate::kCount},
                                                            {"first", Aggregate::kFirst},
                                                            {"last", Aggregate::kLast},
                                                            {"spread", Aggregate::kSpread},
                                                            {"median", Aggregate::kMedian},
                                                            {"stddev", Aggregate::kDeviation}});
constexpr auto kPeriods = std::to_array<Word<Duration>>(
    {{"ns", 1ns}, {"n", 1ns}, {"us", 1us}, {"u", 1us}, {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}});
// The tag that Telegraf gives a measurement's device.
constexpr auto kDeviceTags =
    std::to_array<Word<std::string_view>>({{"disk", "path"}, {"diskio", "name"}, {"net", "interface"}});

// A request, understood.
struct Question {
  monitoring::Query query;
  std::string measurement;
  std::vector<std::string> titles = {"time"};
  std::map<std::string, std::string> fixed_tags;
  std::string device_tag;
  Duration period{};  // Zero is RFC 3339.
};

template <class Meaning, size_t kCount>
StatusOr<Meaning> MeaningOf(std::string_view field, std::string_view text,
                            const std::array<Word<Meaning>, kCount>& words) {
  std::vector<std::string_view> known;
  for (const auto& [word, meaning] : words) {
    if (word == ToLower(text)) return meaning;
    known.push_back(word);
  }
  return InvalidArgument("{}: {} is not one of {}", field, Quote(text), Join(known, ", "));
}

StatusOr<std::vector<std::string>> ItemsOf(std::string_view field, std::string_view list) {
  if (list.size() > kLongestList) return InvalidArgument("{} is longer than {} bytes", field, kLongestList);
  std::vector<std::string> items = Split(Trim(list), ',');
  for (std::string& item : items) item = std::string(Trim(item));
  return items;
}

// As InfluxDB does, numbers a title that is taken: mean, mean_1.
void AddTitle(const std::string& wanted, std::vector<std::string>& titles) {
  std::string title = wanted;
  for (int n = 1; std::ranges::count(titles, title) > 0; ++n) title = fmt::format("{}_{}", wanted, n);
  titles.push_back(title);
}

Status ReadColumns(const MsgType::MetricInfo& info, const monitoring::Machine& machine, Question& question) {
  ASSIGN_OR_RETURN(const std::vector<std::string> fields, ItemsOf("subMetric", info.submetric()));
  ASSIGN_OR_RETURN(const std::vector<std::string> functions, ItemsOf("aggregateFn", info.aggregatefn()));
  if (fields.empty() || fields.size() > kMostFields) {
    return InvalidArgument("subMetric must name from 1 to {} fields, such as usage_user", kMostFields);
  }
  const size_t blanks = std::ranges::count(functions, "");
  const bool raw = blanks == functions.size();
  if (!raw && (blanks > 0 || functions.size() != fields.size())) {
    return InvalidArgument("aggregateFn must have a function for each of the {} fields, or for none",
                           fields.size());
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    ASSIGN_OR_RETURN(const monitoring::Metric* metric,
                     monitoring::FindMetric(fmt::format("{}.{}", Trim(info.metric()), fields[i])));
    RETURN_IF_ERROR(monitoring::CheckIsMeasured(*metric, machine.key.kind));
    ASSIGN_OR_RETURN(const Aggregate aggregate,
                     raw ? Aggregate::kNone : MeaningOf("aggregateFn", functions[i], kFunctions));
    question.query.columns.push_back({metric, aggregate});
    question.measurement = metric->measurement();
    AddTitle(raw ? fields[i] : ToLower(functions[i]), question.titles);
  }
  return OkStatus();
}

Status ReadStep(std::string_view text, monitoring::Query& query) {
  ASSIGN_OR_RETURN(query.step, Annotate(ParseDuration(text), "groupBy"));
  if (query.step < 1s || query.step > std::chrono::days(366)) {
    return InvalidArgument("groupBy: the time must be from 1s to 366d");
  }
  if (query.columns.front().aggregate != Aggregate::kNone) return OkStatus();
  return InvalidArgument("groupBy: grouping by time needs aggregateFn");
}

Status ReadGroups(const MsgType::MetricInfo& info, const monitoring::Machine& machine, Question& question) {
  std::map<std::string, std::string> tags = {{"host", machine.uid}};
  if (question.measurement == "cpu") tags["cpu"] = "cpu-total";
  question.device_tag = MeaningOf("", question.measurement, kDeviceTags).value_or("");
  ASSIGN_OR_RETURN(const std::vector<std::string> groups, ItemsOf("groupBy", info.groupby()));
  for (const std::string& group : groups) {
    if (group.empty()) continue;
    if (tags.contains(group)) {
      question.fixed_tags[group] = tags[group];
    } else if (group == question.device_tag) {
      question.query.by_device = true;
    } else if (group.starts_with("time(") && group.ends_with(')')) {
      RETURN_IF_ERROR(ReadStep(group.substr(5, group.size() - 6), question.query));
    } else {
      const std::string own = tags.contains("cpu") ? "cpu" : question.device_tag;
      return InvalidArgument("groupBy: {} has no tag {}; use host{}{}, or a time such as time(1m)",
                             question.measurement, Quote(group), own.empty() ? "" : ", ", own);
    }
  }
  return OkStatus();
}

// Blank is zero.
StatusOr<int64_t> CountIn(std::string_view field, std::string_view text, std::string_view of_what) {
  const std::optional<int64_t> number = Trim(text).empty() ? 0 : ParseInt(Trim(text));
  if (number && *number >= 0) return *number;
  return InvalidArgument("{} is {}; it must be a whole number of {}", field, Quote(text), of_what);
}

// `duration` and `orderBy` have no effect in the original, whose clients send them all the same.
StatusOr<Question> ReadQuestion(const MsgType::MetricInfo& info, const monitoring::Machine& machine,
                                Time now) {
  Question question;
  RETURN_IF_ERROR(ReadColumns(info, machine, question));
  RETURN_IF_ERROR(ReadGroups(info, machine, question));
  if (!Trim(info.period()).empty()) {
    ASSIGN_OR_RETURN(question.period, MeaningOf("period", Trim(info.period()), kPeriods));
  }
  ASSIGN_OR_RETURN(const int64_t after, CountIn("time", info.time(), "nanoseconds since 1970"));
  ASSIGN_OR_RETURN(const int64_t limit, CountIn("limit", info.limit(), "rows"));
  question.query.after = Time(Duration(after));
  question.query.until = now;
  if (limit > 0) question.query.limit = limit;
  return question;
}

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
  ASSIGN_OR_RETURN(const monitoring::Tables tables, source.Answer(machine, question.query));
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
