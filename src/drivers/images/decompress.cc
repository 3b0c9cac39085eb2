#include "drivers/images/decompress.h"

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <span>
#include <vector>

#include "base/units.h"

namespace tutti::images {
namespace {

using namespace std::string_view_literals;

class Uncompressed final : public Decompressor {
 public:
  explicit Uncompressed(Output output) : output_(std::move(output)) {}
  Status Write(std::string_view piece) override { return output_(piece); }
  Status Finish() override { return OkStatus(); }

 private:
  Output output_;
};

// The loop that the three libraries share. A file may hold several streams, with zeros between and after.
class Codec : public Decompressor {
 public:
  Codec(std::string_view name, Output output) : name_(name), output_(std::move(output)) {}
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;

  Status Write(std::string_view piece) final {
    bool output_pending = false;
    while (true) {
      if (between_streams_) {
        piece.remove_prefix(std::min(piece.find_first_not_of('\0'), piece.size()));
        if (piece.empty()) return OkStatus();
        if (!Begin()) return ResourceExhausted("there is not enough memory to decompress {}", name_);
      } else if (piece.empty() && !output_pending) {
        return OkStatus();
      }
      ASSIGN_OR_RETURN(const Advance step, Decode(piece, buffer_));
      piece.remove_prefix(step.consumed);
      between_streams_ = step.stream_ended;
      output_pending = step.produced == buffer_.size();
      RETURN_IF_ERROR(output_({buffer_.data(), step.produced}));
    }
  }

  Status Finish() final {
    if (between_streams_) return OkStatus();
    return InvalidArgument("the {} file is cut short; get a complete copy", name_);
  }

 protected:
  struct Advance {
    size_t consumed;
    size_t produced;
    bool stream_ended;
  };

  virtual bool Begin() = 0;
  virtual StatusOr<Advance> Decode(std::string_view input, std::span<char> output) = 0;

  Status Damaged(std::string_view detail) const {
    return InvalidArgument("the {} file cannot be decompressed: {}", name_, detail);
  }

 private:
  std::string_view name_;
  Output output_;
  std::vector<char> buffer_ = std::vector<char>(256 * kKiB);
  bool between_streams_ = true;
};

// zlib's and liblzma's streams have the same fields.
template <class Stream>
void Aim(Stream& stream, std::string_view input, std::span<char> output) {
  stream.next_in = reinterpret_cast<const uint8_t*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<uint8_t*>(output.data());
  stream.avail_out = output.size();
}

class Gzip final : public Codec {
 public:
  explicit Gzip(Output output) : Codec("gzip", std::move(output)) {}
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  bool Begin() override {
    constexpr int kGzipWrapper = 16;
    inflateEnd(&stream_);
    return inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) == Z_OK;
  }

  StatusOr<Advance> Decode(std::string_view input, std::span<char> output) override {
    Aim(stream_, input, output);
    const int code = inflate(&stream_, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR) {
      return Damaged(stream_.msg != nullptr ? stream_.msg : "it is damaged");
    }
    return Advance{input.size() - stream_.avail_in, output.size() - stream_.avail_out, code == Z_STREAM_END};
  }

  z_stream stream_{};
};

class Xz final : public Codec {
 public:
  explicit Xz(Output output) : Codec("xz", std::move(output)) {}
  ~Xz() override { lzma_end(&stream_); }

 private:
  bool Begin() override { return lzma_stream_decoder(&stream_, 128 * kMiB, 0) == LZMA_OK; }

  StatusOr<Advance> Decode(std::string_view input, std::span<char> output) override {
    Aim(stream_, input, output);
    const lzma_ret code = lzma_code(&stream_, LZMA_RUN);
    if (code == LZMA_MEMLIMIT_ERROR) return Damaged("it needs more than 128 MiB of memory");
    if (code != LZMA_OK && code != LZMA_STREAM_END && code != LZMA_BUF_ERROR) return Damaged("it is damaged");
    return Advance{input.size() - stream_.avail_in, output.size() - stream_.avail_out,
                   code == LZMA_STREAM_END};
  }

  lzma_stream stream_{};
};

// The library itself refuses windows of more than 128 MiB.
class Zstd final : public Codec {
 public:
  explicit Zstd(Output output) : Codec("zstd", std::move(output)) {}
  ~Zstd() override { ZSTD_freeDStream(stream_); }

 private:
  bool Begin() override { return stream_ != nullptr; }

  StatusOr<Advance> Decode(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t code = ZSTD_decompressStream(stream_, &out, &in);
    if (ZSTD_isError(code) != 0) return Damaged(ZSTD_getErrorName(code));
    return Advance{in.pos, out.pos, code == 0};
  }

  ZSTD_DStream* stream_ = ZSTD_createDStream();
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::For(std::string_view head, Output output) {
  if (head.starts_with("\x1f\x8b\x08"sv)) return std::make_unique<Gzip>(std::move(output));
  if (head.starts_with("\xfd\x37zXZ\0"sv)) return std::make_unique<Xz>(std::move(output));
  // pzstd begins its files with a skippable frame.
  if (head.starts_with("\x28\xb5\x2f\xfd"sv) || head.starts_with("\x50\x2a\x4d\x18"sv)) {
    return std::make_unique<Zstd>(std::move(output));
  }
  return std::make_unique<Uncompressed>(std::move(output));
}

}  // namespace tutti::images
