#include "api/hcc/units.h"

#include <limits>

#include "base/strings.h"

namespace tutti::api::hcc {

StatusOr<int64_t> FromGiB(int64_t gibibytes, std::string_view field) {
  if (gibibytes < 0 || gibibytes > std::numeric_limits<int32_t>::max()) {
    return InvalidArgument("{} is {}, which is no size in GiB", field, gibibytes);
  }
  return gibibytes * kGiB;
}

std::string FormatShortDay(Day day) { return ReplaceAll(FormatDay(day), "-", "").substr(2); }

}  // namespace tutti::api::hcc
