#include "cloud/metal/uptime.h"

#include "base/strings.h"
#include "cloud/core/days.h"
#include "cloud/core/timestamps.h"

namespace tutti::metal {
namespace {

// Holds the start of the stretch that has not been added yet, in nanoseconds, while the node counts as on.
std::string OnSinceKey(const v1::Node& node) { return "metal/on-since/" + node.metadata().uid(); }

StatusOr<std::optional<Time>> OnSince(core::Reader& reader, const v1::Node& node) {
  ASSIGN_OR_RETURN(const std::optional<std::string> text, reader.Read(OnSinceKey(node)));
  const std::optional<int64_t> nanoseconds = ParseInt(text.value_or(""));
  if (!nanoseconds) return std::nullopt;
  return Time(Duration(*nanoseconds));
}

// Adds the time so far to the days' sums, and starts a new stretch if the node stays on.
Status CloseStretch(core::Transaction& txn, const v1::Node& node, bool stays_on) {
  ASSIGN_OR_RETURN(const std::optional<Time> since, OnSince(txn, node));
  if (since && *since < txn.now()) {
    RETURN_IF_ERROR(core::AddMeasuredTime(txn, core::KeyOf(node), node.metadata().uid(), core::kUptimeMs,
                                          *since, txn.now()));
  }
  stays_on ? txn.Put(OnSinceKey(node), std::to_string(txn.now().time_since_epoch().count()))
           : txn.Erase(OnSinceKey(node));
  return OkStatus();
}

}  // namespace

bool CountsAsOn(const v1::Node& node) {
  return node.status().power() == v1::Node::ON && node.status().bmc_error().empty();
}

Status RecordUptime(core::Transaction& txn, const v1::Node* before, const v1::Node* after) {
  const bool was_on = before != nullptr && CountsAsOn(*before);
  const bool is_on = after != nullptr && CountsAsOn(*after);
  return was_on == is_on ? OkStatus() : CloseStretch(txn, was_on ? *before : *after, is_on);
}

StatusOr<bool> IsUptimeOverdue(core::Reader& reader, const v1::Node& node) {
  ASSIGN_OR_RETURN(const std::optional<Time> since, OnSince(reader, node));
  return since && reader.now() - *since > 24h;
}

Status SettleUptime(core::Transaction& txn, const core::Key& key) {
  ASSIGN_OR_RETURN(const v1::Node node, txn.Get<v1::Node>(key));
  return CloseStretch(txn, node, CountsAsOn(node));
}

StatusOr<std::optional<int64_t>> UptimeOn(core::Reader& reader, const v1::Node& node, Day day) {
  ASSIGN_OR_RETURN(const Calendar calendar, core::CalendarOf(reader));
  if (day > calendar.DayOf(reader.now()) ||
      day < calendar.DayOf(core::FromTimestamp(node.metadata().create_time()))) {
    return std::nullopt;
  }
  // In this order, a stretch that ends between the two reads is not counted twice.
  ASSIGN_OR_RETURN(const std::optional<core::Footprint> sums,
                   core::MeasuredOn(reader, node.metadata().uid(), day));
  ASSIGN_OR_RETURN(const std::optional<Time> since, OnSince(reader, node));
  core::Footprint amounts = sums.value_or(core::Footprint());
  Duration open{};
  if (since) open = std::min(reader.now(), calendar.EndOf(day)) - std::max(*since, calendar.StartOf(day));
  return amounts[std::string(core::kUptimeMs)] + std::max<int64_t>(0, open / 1ms);
}

StatusOr<v1::NodeUptime> GetUptime(core::Reader& reader, const v1::GetNodeUptimeRequest& request) {
  ASSIGN_OR_RETURN(const v1::Node node, reader.Get<v1::Node>(NodeKey(request.name())));
  ASSIGN_OR_RETURN(const Calendar calendar, core::CalendarOf(reader));
  Day day = calendar.DayOf(reader.now());
  if (!request.day().empty()) {
    ASSIGN_OR_RETURN(day, Annotate(ParseDay(request.day()), "day"));
  }
  ASSIGN_OR_RETURN(const std::optional<int64_t> milliseconds, UptimeOn(reader, node, day));
  if (!milliseconds) return NotFound("node {} has no record of {}", request.name(), FormatDay(day));
  v1::NodeUptime uptime;
  uptime.set_day(FormatDay(day));
  uptime.set_milliseconds(*milliseconds);
  return uptime;
}

}  // namespace tutti::metal
