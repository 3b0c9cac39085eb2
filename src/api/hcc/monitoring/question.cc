#include "api/hcc/monitoring/question.h"

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::api::hcc {
namespace {

using monitoring::Aggregate;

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

// Rows are ordered only by time, which the original's Violin calls "period".
Status ReadOrder(std::string_view text, Question& question) {
  std::vector<std::string> words = Words(ToLower(text));
  if (!words.empty() && (words.back() == "asc" || words.back() == "desc")) {
    question.oldest_first = words.back() == "asc";
    words.pop_back();
  }
  const std::string key = Join(words, " ");
  if (key.empty() || key == "time" || key == "period") return OkStatus();
  return InvalidArgument("orderBy is {}; use time desc or time asc", Quote(text));
}

// Blank is zero.
StatusOr<int64_t> CountIn(std::string_view field, std::string_view text, std::string_view of_what) {
  const std::optional<int64_t> number = Trim(text).empty() ? 0 : ParseInt(Trim(text));
  if (number && *number >= 0) return *number;
  return InvalidArgument("{} is {}; it must be a whole number of {}", field, Quote(text), of_what);
}

}  // namespace

StatusOr<Question> ReadQuestion(const MsgType::MetricInfo& info, const monitoring::Machine& machine,
                                Time now) {
  Question question;
  RETURN_IF_ERROR(ReadColumns(info, machine, question));
  RETURN_IF_ERROR(ReadGroups(info, machine, question));
  RETURN_IF_ERROR(ReadOrder(info.orderby(), question));
  if (!Trim(info.period()).empty()) {
    ASSIGN_OR_RETURN(question.period, MeaningOf("period", Trim(info.period()), kPeriods));
  }
  ASSIGN_OR_RETURN(const int64_t after, CountIn("time", info.time(), "nanoseconds since 1970"));
  ASSIGN_OR_RETURN(const int64_t limit, CountIn("limit", info.limit(), "rows"));
  question.query.after = Time(Duration(after));
  if (!Trim(info.duration()).empty()) {
    ASSIGN_OR_RETURN(const Duration span, Annotate(ParseDuration(info.duration()), "duration"));
    if (span > 0s) question.query.after = std::max<Time>(question.query.after, now - span);
  }
  question.query.until = now;
  if (limit > 0) question.query.limit = limit;
  return question;
}

}  // namespace tutti::api::hcc
