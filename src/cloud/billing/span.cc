#include "cloud/billing/span.h"

#include "base/strings.h"

namespace tutti::billing {
namespace {

constexpr std::chrono::days kLongestSpan(3653);

StatusOr<Span> ParsePeriod(std::string_view text) {
  const Period period = text.size() == 4 ? Period::kYear : text.size() == 7 ? Period::kMonth : Period::kDay;
  const char* const rest = period == Period::kYear ? "-01-01" : period == Period::kMonth ? "-01" : "";
  const StatusOr<Day> day = ParseDay(std::string(text) + rest);
  if (day.ok()) return Span::Around(*day, period);
  return InvalidArgument("{} is not a date from 2000 to 2099; write YYYY, YYYY-MM or YYYY-MM-DD",
                         Quote(text));
}

}  // namespace

Span Span::Around(Day day, Period period) {
  const std::chrono::year_month_day date(day);
  if (period == Period::kYear) return {date.year() / 1 / 1, date.year() / 12 / 31};
  if (period == Period::kDay) return {day, day};
  return {date.year() / date.month() / 1, date.year() / date.month() / std::chrono::last};
}

StatusOr<Span> Span::Parse(std::string_view start, std::string_view end) {
  ASSIGN_OR_RETURN(const Span opening, ParsePeriod(start));
  ASSIGN_OR_RETURN(const Span closing, ParsePeriod(end));
  if (closing.last < opening.first)
    return InvalidArgument("the end, {}, is before the start, {}", end, start);
  if (closing.last - opening.first >= kLongestSpan)
    return InvalidArgument("{} to {} is more than ten years; ask for a shorter range", start, end);
  return Span{opening.first, closing.last};
}

}  // namespace tutti::billing
