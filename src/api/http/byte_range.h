// The Range header of RFC 9110, for a single range.
#pragma once

#include <cstdint>
#include <string_view>

namespace tutti::http {

struct ByteRange {
  enum class Kind { kWhole, kPart, kUnsatisfiable };

  Kind kind = Kind::kWhole;
  uint64_t offset = 0;
  uint64_t length = 0;

  bool operator==(const ByteRange&) const = default;
};

// What to send of a body of `size` bytes. A header that is absent, malformed or asks for several ranges
// gives the whole body, as the standard allows.
ByteRange ResolveRange(std::string_view header, uint64_t size);

}  // namespace tutti::http
