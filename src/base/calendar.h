// Days in a time zone. Where clocks change, a day has 23 or 25 hours; days never overlap or leave a gap.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

namespace tutti {

// A date, of no zone. Add std::chrono::days to it, or take it apart as a std::chrono::year_month_day.
using Day = std::chrono::sys_days;

// "2026-01-31".
std::string FormatDay(Day day);
// Reads what FormatDay writes, for the years 2000 to 2099.
StatusOr<Day> ParseDay(std::string_view text);
// The same for "260131".
StatusOr<Day> ParseShortDay(std::string_view text);

// UTC, until it is told otherwise.
class Calendar {
 public:
  // `first` and the days after it begin at midnight in `zone`, such as "Europe/Berlin". Each call names a
  // later day than the one before.
  Status Follow(const std::string& zone, Day first = Day::min());

  Day DayOf(Time time) const;
  Time StartOf(Day day) const;
  Time EndOf(Day day) const { return StartOf(day + std::chrono::days(1)); }
  std::string ZoneOn(Day day) const;

 private:
  struct Era {
    Day first;
    std::string zone;
  };

  std::vector<Era> eras_;
};

}  // namespace tutti
