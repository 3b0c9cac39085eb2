#include "base/calendar.h"

#include <absl/time/time.h>

#include <algorithm>
#include <cctype>

#include "base/strings.h"

namespace tutti {
namespace {

std::optional<Day> DayFromDigits(std::string_view yymmdd) {
  if (yymmdd.size() != 6 || yymmdd.find_first_not_of("0123456789") != std::string_view::npos)
    return std::nullopt;
  const auto pair = [&](size_t at) { return (yymmdd[at] - '0') * 10 + (yymmdd[at + 1] - '0'); };
  const std::chrono::year_month_day date = std::chrono::year(2000 + pair(0)) / pair(2) / pair(4);
  return date.ok() ? std::optional<Day>(date) : std::nullopt;
}

// Abseil also takes paths and "localtime", which mean different things on different hosts.
bool LooksLikeZoneName(std::string_view zone) {
  return !zone.empty() && std::isupper(static_cast<unsigned char>(zone[0])) != 0 &&
         zone.find('.') == std::string_view::npos;
}

}  // namespace

std::string FormatDay(Day day) {
  const std::chrono::year_month_day date(day);
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

StatusOr<Day> ParseDay(std::string_view text) {
  if (text.size() == 10 && text.starts_with("20") && text[4] == '-' && text[7] == '-') {
    if (const auto day = DayFromDigits(ReplaceAll(text.substr(2), "-", ""))) return *day;
  }
  return InvalidArgument("{} is not a date from 2000 to 2099; write YYYY-MM-DD", Quote(text));
}

StatusOr<Day> ParseShortDay(std::string_view text) {
  if (const auto day = DayFromDigits(text)) return *day;
  return InvalidArgument("{} is not a date; write YYMMDD", Quote(text));
}

Status Calendar::Follow(const std::string& zone, Day first) {
  absl::TimeZone rules;
  if (!LooksLikeZoneName(zone) || !absl::LoadTimeZone(zone, &rules)) {
    return InvalidArgument(
        "{} is not a time zone of the tzdata package; name one such as Europe/Berlin or UTC", Quote(zone));
  }
  eras_.push_back({first, zone});
  return OkStatus();
}

std::string Calendar::ZoneOn(Day day) const {
  const auto era = std::find_if(eras_.rbegin(), eras_.rend(), [&](const Era& e) { return e.first <= day; });
  return era == eras_.rend() ? "UTC" : era->zone;
}

Time Calendar::StartOf(Day day) const {
  absl::TimeZone rules;
  absl::LoadTimeZone(ZoneOn(day), &rules);  // Follow has loaded it, and Abseil keeps it.
  // Of a midnight that is skipped this gives the moment of the change, and of one that repeats the first.
  const absl::Time start =
      absl::FromCivil(absl::CivilDay(1970, 1, 1) + day.time_since_epoch().count(), rules);
  return FromUnixSeconds(absl::ToUnixSeconds(start));
}

Day Calendar::DayOf(Time time) const {
  Day day = std::chrono::floor<std::chrono::days>(time);
  while (time < StartOf(day)) day -= std::chrono::days(1);
  while (time >= EndOf(day)) day += std::chrono::days(1);
  return day;
}

}  // namespace tutti
