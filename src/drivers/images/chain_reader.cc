#include "drivers/images/chain_reader.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/units.h"
#include "drivers/images/file_io.h"
#include "drivers/images/qemu_img.h"

namespace tutti::images {
namespace {

class RawReader final : public DiskReader {
 public:
  explicit RawReader(Fd file) : file_(std::move(file)) {}

  Status ReadAt(int64_t offset, std::span<char> buffer) override {
    return ReadPadded(file_.get(), offset, buffer);
  }

  StatusOr<int64_t> NextData(int64_t offset, int64_t end) override {
    const int64_t next = lseek(file_.get(), offset, SEEK_DATA);
    if (next >= 0) return std::min(next, end);
    return errno == ENXIO ? end : offset;
  }

 private:
  Fd file_;
};

class LayeredReader final : public DiskReader {
 public:
  explicit LayeredReader(OpenChain chain) : chain_(std::move(chain)) {}

  Status ReadAt(int64_t offset, std::span<char> buffer) override {
    while (!buffer.empty()) {
      ASSIGN_OR_RETURN(const Extent extent, ExtentAt(offset));
      const std::span<char> part = buffer.first(std::min<size_t>(buffer.size(), extent.end - offset));
      if (extent.fd < 0) {
        std::ranges::fill(part, 0);
      } else {
        RETURN_IF_ERROR(ReadPadded(extent.fd, offset + extent.shift, part));
      }
      offset += std::ssize(part);
      buffer = buffer.subspan(part.size());
    }
    return OkStatus();
  }

  StatusOr<int64_t> NextData(int64_t offset, int64_t end) override {
    while (offset < end) {
      ASSIGN_OR_RETURN(const Extent extent, ExtentAt(offset));
      if (extent.fd >= 0) return offset;
      offset = extent.end;
    }
    return end;
  }

 private:
  // Only this much of the map is held at a time, so memory does not grow with the disk.
  static constexpr int64_t kWindow = 256 * kMiB;

  // Starts where the one before it ends.
  struct Extent {
    int64_t end;
    int fd = -1;        // Of the file that holds it; -1 for zeros.
    int64_t shift = 0;  // From an offset in the disk to one in that file.
  };

  StatusOr<Extent> ExtentAt(int64_t offset) {
    const int64_t window = offset / kWindow * kWindow;
    if (window != window_) {
      ASSIGN_OR_RETURN(extents_, MapWindow(window));
      window_ = window;
    }
    return *std::ranges::upper_bound(extents_, offset, {}, &Extent::end);
  }

  StatusOr<std::vector<Extent>> MapWindow(int64_t start) const {
    ASSIGN_OR_RETURN(const google::protobuf::Value map,
                     QueryQemuImg({"map", fmt::format("--start-offset={}", start),
                                   fmt::format("--max-length={}", kWindow)},
                                  chain_));
    std::vector<Extent> extents;
    for (const google::protobuf::Value& entry : map.list_value().values()) {
      const auto number = [&](const char* name) {
        return static_cast<int64_t>(JsonMember(entry, name).number_value());
      };
      Extent& extent = extents.emplace_back(Extent{.end = number("start") + number("length")});
      if (!JsonMember(entry, "data").bool_value() || JsonMember(entry, "zero").bool_value()) continue;
      const auto depth = static_cast<size_t>(number("depth"));
      // Only a compressed or encrypted cluster has no offset, and neither we nor guests write those.
      if (!JsonMember(entry, "offset").has_number_value() || depth >= chain_.files.size()) {
        return DataLoss("a file of the volume is damaged at offset {}", number("start"));
      }
      extent.fd = chain_.files[depth].get();
      extent.shift = number("offset") - number("start");
    }
    extents.push_back({.end = start + kWindow});  // What lies past the end of the files.
    return extents;
  }

  OpenChain chain_;
  int64_t window_ = -1;
  std::vector<Extent> extents_;
};

}  // namespace

StatusOr<std::unique_ptr<DiskReader>> OpenChainReader(const Chain& chain) {
  ASSIGN_OR_RETURN(OpenChain open, OpenChain::Open(chain));
  if (chain.front().format == "raw") return std::make_unique<RawReader>(std::move(open.files.front()));
  return std::make_unique<LayeredReader>(std::move(open));
}

}  // namespace tutti::images
