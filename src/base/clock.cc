#include "base/clock.h"

#include <array>
#include <ctime>

namespace tutti {

std::string FormatTime(Time time) {
  const std::time_t seconds = ToUnixSeconds(time);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

}  // namespace tutti
