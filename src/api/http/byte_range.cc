#include "api/http/byte_range.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

namespace tutti::http {
namespace {

std::optional<uint64_t> ParsePosition(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace

ByteRange ResolveRange(std::string_view header, uint64_t size) {
  constexpr std::string_view kUnit = "bytes=";
  const ByteRange whole{.length = size};
  const ByteRange unsatisfiable{.kind = ByteRange::Kind::kUnsatisfiable};
  const size_t dash = header.find('-');
  if (!header.starts_with(kUnit) || dash == std::string_view::npos) return whole;
  const std::string_view first_text = header.substr(kUnit.size(), dash - kUnit.size());
  const std::string_view last_text = header.substr(dash + 1);

  if (first_text.empty()) {
    const std::optional<uint64_t> suffix = ParsePosition(last_text);
    if (!suffix) return whole;
    const uint64_t length = std::min(*suffix, size);
    return length == 0 ? unsatisfiable : ByteRange{ByteRange::Kind::kPart, size - length, length};
  }
  const std::optional<uint64_t> first = ParsePosition(first_text);
  const std::optional<uint64_t> last =
      last_text.empty() ? std::numeric_limits<uint64_t>::max() : ParsePosition(last_text);
  if (!first || !last || *last < *first) return whole;
  if (*first >= size) return unsatisfiable;
  return {ByteRange::Kind::kPart, *first, std::min(*last, size - 1) - *first + 1};
}

}  // namespace tutti::http
