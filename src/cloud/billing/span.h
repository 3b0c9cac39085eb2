// The days that a bill covers.
#pragma once

#include <string_view>

#include "base/calendar.h"

namespace tutti::billing {

enum class Period { kDay, kMonth, kYear };

// Both days count.
struct Span {
  // The day, month or year that `day` is in.
  static Span Around(Day day, Period period);
  // From the start of one year, month or day to the end of another, each YYYY, YYYY-MM or YYYY-MM-DD. Refuses
  // a span that is inverted or longer than ten years.
  static StatusOr<Span> Parse(std::string_view start, std::string_view end);

  Day first;
  Day last;
};

}  // namespace tutti::billing
