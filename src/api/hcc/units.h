// HCloud-Classic counts memory and disks in whole GiB, and writes a day as YYMMDD.
#pragma once

#include <string>

#include "base/calendar.h"
#include "base/units.h"

namespace tutti::api::hcc {

// Rounded up, so that nothing that exists has size 0, and memory less the firmware's share has its usual
// size.
inline int32_t ToGiB(int64_t bytes) { return static_cast<int32_t>((bytes + kGiB - 1) / kGiB); }

// `field` is for the error about a negative or absurd size.
StatusOr<int64_t> FromGiB(int64_t gibibytes, std::string_view field);

// What ParseShortDay reads.
std::string FormatShortDay(Day day);

}  // namespace tutti::api::hcc
