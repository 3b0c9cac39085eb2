#include "base/strings.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace tutti {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n\f\v";

// The length of the well-formed UTF-8 character at the start of `text`, or 0.
size_t CharacterLength(std::string_view text) {
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(text[at]); };
  if (byte(0) < 0x80) return 1;
  if (byte(0) < 0xC2 || byte(0) > 0xF4) return 0;
  const size_t length = byte(0) < 0xE0 ? 2 : byte(0) < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  uint32_t code = byte(0) & (0xFFU >> (length + 1));
  for (size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte(at) & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return overlong || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

void AppendUtf8(std::string& text, uint32_t code) {
  const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(tail == 0 ? code : (0xFF80U >> tail) | code >> (6 * tail));
  for (unsigned left = tail; left > 0; --left)
    text += static_cast<char>(0x80U | (code >> (6 * (left - 1)) & 0x3FU));
}

StatusOr<std::string> DecodeUtf16(std::string_view bytes, bool big_endian) {
  if (bytes.size() % 2 != 0) return InvalidArgument("the text is UTF-16 and ends in half a character");
  const auto unit = [&](size_t at) -> uint32_t {
    const uint32_t first = static_cast<unsigned char>(bytes[at]);
    const uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if ((code & 0xFC00U) == 0xD800 && at + 3 < bytes.size() && (unit(at + 2) & 0xFC00U) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U | (unit(at) & 0x3FFU));
    }
    AppendUtf8(text, code);
  }
  return text;
}

template <class Convert>
std::string MapCharacters(std::string_view text, Convert convert) {
  std::string mapped(text);
  for (char& c : mapped) c = static_cast<char>(convert(static_cast<unsigned char>(c)));
  return mapped;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  const size_t first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhiteSpace) - first + 1);
}

std::string ToLower(std::string_view text) { return MapCharacters(text, ::tolower); }

std::string ToUpper(std::string_view text) { return MapCharacters(text, ::toupper); }

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (size_t at = 0; (at = text.find(from)) != std::string_view::npos;
       text.remove_prefix(at + from.size())) {
    replaced.append(text.substr(0, at)).append(to);
  }
  return replaced.append(text);
}

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  if (text.empty()) return pieces;
  for (size_t at = 0; (at = text.find(separator)) != std::string_view::npos; text.remove_prefix(at + 1)) {
    pieces.emplace_back(text.substr(0, at));
  }
  pieces.emplace_back(text);
  return pieces;
}

std::vector<std::string> Words(std::string_view text) {
  std::vector<std::string> words;
  while (!(text = Trim(text)).empty()) {
    words.emplace_back(text.substr(0, text.find_first_of(kWhiteSpace)));
    text.remove_prefix(words.back().size());
  }
  return words;
}

std::optional<int64_t> ParseInt(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string Printable(std::string_view text) { return Abbreviate(text, std::string::npos); }

std::string Abbreviate(std::string_view text, size_t limit) {
  std::string printable;
  while (!text.empty()) {
    if (printable.size() >= limit) return printable + "...";
    const size_t length = CharacterLength(text);
    const auto first = static_cast<unsigned char>(text[0]);
    const bool c1_control = length == 2 && first == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
    if (length == 0 || first < 0x20 || first == 0x7F || c1_control) {
      printable += first == '\n' ? "\\n" : fmt::format("\\x{:02x}", first);
      text.remove_prefix(1);
    } else {
      printable += text.substr(0, length);
      text.remove_prefix(length);
    }
  }
  return printable;
}

std::string Quote(std::string_view text) { return '"' + Abbreviate(text, 120) + '"'; }

StatusOr<std::string> DecodeText(std::string_view bytes) {
  // Without a byte order mark, UTF-16 shows in the zero half of its first, ASCII, character.
  const bool little_endian =
      bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0);
  const bool big_endian =
      bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0 && bytes[1] != 0);
  std::string text(bytes);
  if (little_endian || big_endian) {
    ASSIGN_OR_RETURN(text, DecodeUtf16(bytes, big_endian));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  text = ReplaceAll(ReplaceAll(text, "\r\n", "\n"), "\r", "\n");
  int line = 1;
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = CharacterLength(rest);
    if (length == 0 || rest[0] == 0)
      return InvalidArgument("line {} is not UTF-8 text; save it as UTF-8", line);
    if (rest[0] == '\n') ++line;
    rest.remove_prefix(length);
  }
  return text;
}

}  // namespace tutti
