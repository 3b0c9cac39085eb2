// Streaming decompression of gzip, xz and zstd, in bounded memory.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/status.h"

namespace tutti::images {

// How many of a file's first bytes tell whether it is compressed.
inline constexpr size_t kCompressionMagicBytes = 6;

class Decompressor {
 public:
  using Output = std::function<Status(std::string_view)>;

  // The one for a file that begins with `head`; it passes a file that is not compressed through.
  static std::unique_ptr<Decompressor> For(std::string_view head, Output output);

  virtual ~Decompressor() = default;
  virtual Status Write(std::string_view piece) = 0;
  // Fails if the stream was cut short.
  virtual Status Finish() = 0;
};

}  // namespace tutti::images
