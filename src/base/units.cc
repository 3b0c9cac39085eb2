#include "base/units.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/strings.h"

namespace tutti {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kSizePrefixes = "kmgtp";

constexpr std::array<std::pair<std::string_view, Duration>, 5> kDurationUnits = {
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

std::optional<int64_t> SizeMultiplier(std::string_view suffix) {
  if (suffix.empty() || suffix == "b") return 1;
  const size_t prefix = kSizePrefixes.find(suffix[0]);
  const std::string_view rest = suffix.substr(1);
  if (prefix == std::string_view::npos || !(rest.empty() || rest == "i" || rest == "ib" || rest == "b")) {
    return std::nullopt;
  }
  int64_t multiplier = 1;
  for (size_t power = 0; power <= prefix; ++power) multiplier *= rest == "b" ? 1000 : 1024;
  return multiplier;
}

// Removes the leading characters that are (or are not) digits, and returns them.
std::string_view TakeRun(std::string_view& text, bool digits) {
  const std::string_view run =
      text.substr(0, digits ? text.find_first_not_of(kDigits) : text.find_first_of(kDigits));
  text.remove_prefix(run.size());
  return run;
}

}  // namespace

StatusOr<int64_t> ParseSize(std::string_view text) {
  std::string_view rest = Trim(text);
  const std::string_view whole = TakeRun(rest, true);
  std::string_view fraction;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = TakeRun(rest, true).substr(0, 9);
  }
  if (whole.empty() && fraction.empty()) {
    return InvalidArgument("{} is not a size; write a number and a unit, such as 512M or 10GiB", Quote(text));
  }
  const std::optional<int64_t> multiplier = SizeMultiplier(ToLower(Trim(rest)));
  if (!multiplier) {
    return InvalidArgument(
        "{} has the unknown unit {}; use K, M, G, T or KiB to TiB (binary), or KB to TB (decimal)",
        Quote(text), Quote(Trim(rest)));
  }
  const std::optional<int64_t> units = whole.empty() ? 0 : ParseInt(whole);
  if (!units || *units >= std::numeric_limits<int64_t>::max() / *multiplier) {
    return InvalidArgument("{} is too large a size", Quote(text));
  }
  if (*multiplier == 1 && fraction.find_first_not_of('0') != std::string_view::npos) {
    return InvalidArgument("{} is not a whole number of bytes; add a unit, such as G", Quote(text));
  }
  const long double part = ParseInt(fraction).value_or(0) / std::pow(10.0L, fraction.size());
  return *units * *multiplier + std::llround(part * *multiplier);
}

std::string FormatSize(int64_t bytes) {
  if (bytes > -kKiB && bytes < kKiB) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes) / kKiB;
  size_t prefix = 0;
  for (; std::abs(value) >= kKiB && prefix + 1 < kSizePrefixes.size(); ++prefix) value /= kKiB;
  return fmt::format("{:.{}f} {}iB", value, value == std::floor(value) ? 0 : 1, "KMGTP"[prefix]);
}

StatusOr<Duration> ParseDuration(std::string_view text) {
  constexpr Duration kLongest = 100 * 365 * 24h;
  const std::string lower = ToLower(Trim(text));
  std::string_view rest = lower;
  Duration total{};
  do {
    const std::optional<int64_t> count = ParseInt(TakeRun(rest, true));
    const std::string_view name = ParseInt(lower) ? "s" : Trim(TakeRun(rest, false));
    const auto* unit =
        std::ranges::find_if(kDurationUnits, [&](const auto& known) { return known.first == name; });
    if (!count || unit == kDurationUnits.end()) {
      return InvalidArgument("{} is not a duration; write it as 90s, 15m, 1h30m or 7d", Quote(text));
    }
    if (*count > (kLongest - total) / unit->second)
      return InvalidArgument("{} is over 100 years", Quote(text));
    total += *count * unit->second;
  } while (!rest.empty());
  return total;
}

std::string FormatDuration(Duration duration) {
  for (size_t at = 0; at < kDurationUnits.size(); ++at) {
    const auto& [name, length] = kDurationUnits[at];
    if (duration < length) continue;
    std::string text = fmt::format("{}{}", duration / length, name);
    if (length > 1s) {
      const auto& [next_name, next_length] = kDurationUnits[at + 1];
      if (const auto more = duration % length / next_length; more > 0)
        text += fmt::format("{}{}", more, next_name);
    }
    return text;
  }
  return "0s";
}

}  // namespace tutti
