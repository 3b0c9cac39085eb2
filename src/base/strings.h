// Small text helpers on std::string_view. Case and white space mean ASCII.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tutti {

std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

// Keeps empty pieces; an empty text has none.
std::vector<std::string> Split(std::string_view text, char separator);

// The runs of text between white space.
std::vector<std::string> Words(std::string_view text);

template <class Range>
std::string Join(const Range& pieces, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& piece : pieces) {
    if (!std::exchange(first, false)) joined += separator;
    joined += piece;
  }
  return joined;
}

// The whole text as a decimal number.
std::optional<int64_t> ParseInt(std::string_view text);

// Escapes control characters and bytes that are not UTF-8, so the result is safe in a log, on a terminal
// and in a protobuf string.
std::string Printable(std::string_view text);

// Printable, and cut to about `limit` bytes with "..." at the end.
std::string Abbreviate(std::string_view text, size_t limit);

// A user's text for an error message: printable, not too long, in double quotes.
std::string Quote(std::string_view text);

// A text file as editors save it (UTF-8 or UTF-16, with or without a byte order mark, any line ends) as
// UTF-8 with "\n". Other bytes are refused with their line.
StatusOr<std::string> DecodeText(std::string_view bytes);

std::string HexEncode(std::string_view bytes);
std::optional<std::string> HexDecode(std::string_view text);

enum class Base64 { kStandard, kUrlSafe };  // The URL-safe form has no padding.
std::string Base64Encode(std::string_view bytes, Base64 form = Base64::kStandard);
std::optional<std::string> Base64Decode(std::string_view text, Base64 form = Base64::kStandard);

// Percent-encodes all but the unreserved characters of a URL.
std::string UrlEncode(std::string_view text);
std::optional<std::string> UrlDecode(std::string_view text);

}  // namespace tutti
