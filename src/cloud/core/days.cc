#include "cloud/core/days.h"

#include <algorithm>

#include "base/strings.h"

namespace tutti::core {
namespace {

constexpr const char* kTimeZonesKey = "meta/time-zones";
constexpr const char* kMeasuringSinceKey = "meta/measuring-since";
// A transaction has room for that many records beside its own work.
constexpr Duration kLongestMeasuredTime = 60 * 24h;

std::string MeasuredPrefix(Day day) { return fmt::format("measured/{}/", FormatDay(day)); }

StatusOr<records::TimeZones> ReadTimeZones(Reader& reader) {
  ASSIGN_OR_RETURN(auto zones, reader.ReadMessage<records::TimeZones>(kTimeZonesKey));
  return std::move(zones).value_or(records::TimeZones());
}

Day FirstDayOf(const records::TimeZones::Era& era) { return Day(std::chrono::days(era.first_day())); }

StatusOr<Calendar> CalendarFrom(const records::TimeZones& zones) {
  Calendar calendar;
  for (int i = 0; i < zones.eras_size(); ++i)
    RETURN_IF_ERROR(calendar.Follow(zones.eras(i).zone(), i == 0 ? Day::min() : FirstDayOf(zones.eras(i))));
  return calendar;
}

}  // namespace

StatusOr<Calendar> CalendarOf(Reader& reader) {
  ASSIGN_OR_RETURN(const records::TimeZones zones, ReadTimeZones(reader));
  return CalendarFrom(zones);
}

Status SetTimeZone(Transaction& txn, const std::string& zone) {
  ASSIGN_OR_RETURN(records::TimeZones zones, ReadTimeZones(txn));
  auto& eras = *zones.mutable_eras();
  if (!eras.empty() && (zone.empty() || zone == eras.rbegin()->zone())) return OkStatus();
  records::TimeZones::Era era;
  era.set_zone(zone.empty() ? "UTC" : zone);
  Calendar wanted;
  RETURN_IF_ERROR(wanted.Follow(era.zone()));
  if (!eras.empty()) {
    ASSIGN_OR_RETURN(const Calendar present, CalendarFrom(zones));
    const Day today = present.DayOf(txn.now());
    const Day first = today + std::chrono::days(2);
    while (eras.size() > 1 && FirstDayOf(*eras.rbegin()) >= first) eras.RemoveLast();
    ASSIGN_OR_RETURN(const Calendar kept, CalendarFrom(zones));
    // Two zones can be more than a day apart, which would leave tomorrow less than no time.
    if (wanted.StartOf(first) < kept.EndOf(today)) {
      return FailedPrecondition(
          "{} is more than a day ahead of {}; change to UTC first, and to it in two days", zone,
          kept.ZoneOn(today));
    }
    era.set_first_day(first.time_since_epoch().count());
  }
  eras.Add(std::move(era));
  txn.Put(kTimeZonesKey, zones);
  return OkStatus();
}

Status AddMeasured(Transaction& txn, const Key& key, const std::string& uid, Time when,
                   const Footprint& amounts) {
  if (std::ranges::all_of(amounts, [](const auto& amount) { return amount.second == 0; })) return OkStatus();
  ASSIGN_OR_RETURN(const Calendar calendar, CalendarOf(txn));
  const std::string place = MeasuredPrefix(calendar.DayOf(when)) + uid;
  ASSIGN_OR_RETURN(auto stored, txn.ReadMessage<records::MeasuredDay>(place));
  records::MeasuredDay day = std::move(stored).value_or(records::MeasuredDay());
  day.set_kind(key.kind);
  day.set_project(key.project);
  day.set_name(key.name);
  day.set_uid(uid);

  ASSIGN_OR_RETURN(const std::optional<std::string> since_text, txn.Read(kMeasuringSinceKey));
  const int64_t since = ParseInt(since_text.value_or("0")).value_or(0);
  const int64_t nanos = when.time_since_epoch().count();
  if (day.parts().empty() || (day.parts().rbegin()->first_unix_nanos() < since && since <= nanos))
    day.add_parts()->set_first_unix_nanos(nanos);
  auto& sums = *day.mutable_parts()->rbegin()->mutable_amounts();
  for (const auto& [quantity, amount] : amounts) sums[quantity] += amount;
  txn.Put(place, day);
  return OkStatus();
}

Status AddMeasuredTime(Transaction& txn, const Key& key, const std::string& uid, std::string_view quantity,
                       Time from, Time to) {
  ASSIGN_OR_RETURN(const Calendar calendar, CalendarOf(txn));
  // Rounding the ends rather than the length lets consecutive stretches add up exactly.
  const auto millis = [](Time time) { return std::chrono::floor<std::chrono::milliseconds>(time); };
  for (Time start = std::max(from, to - kLongestMeasuredTime); start < to;) {
    const Time end = std::min(to, calendar.EndOf(calendar.DayOf(start)));
    RETURN_IF_ERROR(
        AddMeasured(txn, key, uid, start, {{std::string(quantity), (millis(end) - millis(start)).count()}}));
    start = end;
  }
  return OkStatus();
}

StatusOr<std::optional<Footprint>> MeasuredOn(Reader& reader, const std::string& uid, Day day) {
  ASSIGN_OR_RETURN(const auto stored, reader.ReadMessage<records::MeasuredDay>(MeasuredPrefix(day) + uid));
  if (!stored) return std::optional<Footprint>();
  Footprint sums;
  for (const records::MeasuredDay::Part& part : stored->parts()) {
    for (const auto& [quantity, amount] : part.amounts()) sums[quantity] += amount;
  }
  return std::optional<Footprint>(std::move(sums));
}

StatusOr<std::vector<records::MeasuredDay>> AllMeasuredOn(Reader& reader, Day day) {
  return reader.ScanMessages<records::MeasuredDay>(MeasuredPrefix(day));
}

void StartMeasuringAfresh(Transaction& txn) {
  txn.Put(kMeasuringSinceKey, std::to_string(txn.now().time_since_epoch().count()));
}

}  // namespace tutti::core
