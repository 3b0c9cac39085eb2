#include "drivers/images/chain_reader.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/json.h"
#include "base/units.h"
#include "drivers/images/file_io.h"
#include "drivers/images/qemu_img.h"

namespace tutti::images {
namespace {

bool IsTrueIn(const Json& object, const char* name) {
  const Json& value = Member(object, name);
  return value.is_boolean() && value.get<bool>();
}

// -1 unless it is there, and small enough for sums.
int64_t OffsetIn(const Json& object, const char* name) {
  constexpr uint64_t kLargestOffset = uint64_t{1} << 60U;
  const Json& value = Member(object, name);
  return value.is_number_unsigned() && value.get<uint64_t>() <= kLargestOffset ? value.get<int64_t>() : -1;
}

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
      if (extent.file < 0) {
        std::ranges::fill(part, 0);
      } else {
        RETURN_IF_ERROR(ReadPadded(chain_.files[extent.file].get(), offset + extent.shift, part));
      }
      offset += std::ssize(part);
      buffer = buffer.subspan(part.size());
    }
    return OkStatus();
  }

  StatusOr<int64_t> NextData(int64_t offset, int64_t end) override {
    while (offset < end) {
      ASSIGN_OR_RETURN(const Extent extent, ExtentAt(offset));
      if (extent.file >= 0) return offset;
      offset = extent.end;
    }
    return end;
  }

 private:
  // Only this much of the map is held at a time, so memory does not grow with the disk.
  static constexpr int64_t kWindow = 256 * kMiB;

  StatusOr<Extent> ExtentAt(int64_t offset) {
    const int64_t window = offset / kWindow * kWindow;
    if (window != window_) {
      ASSIGN_OR_RETURN(extents_, MapWindow(window));
      window_ = window;
    }
    return *std::ranges::upper_bound(extents_, offset, {}, &Extent::end);
  }

  StatusOr<std::vector<Extent>> MapWindow(int64_t start) const {
    ASSIGN_OR_RETURN(const std::string map, QueryQemuImg({"map", fmt::format("--start-offset={}", start),
                                                          fmt::format("--max-length={}", kWindow)},
                                                         chain_));
    return ParseExtents(map, chain_.files.size(), start, start + kWindow);
  }

  OpenChain chain_;
  int64_t window_ = -1;
  std::vector<Extent> extents_;
};

}  // namespace

StatusOr<std::vector<Extent>> ParseExtents(std::string_view json, size_t files, int64_t start, int64_t end) {
  const Json map = ParsePeerJson(json);
  if (!map.is_array()) return InvalidArgument("qemu-img's answer about the image is not JSON");
  std::vector<Extent> extents;
  int64_t reached = start;
  for (const Json& entry : map) {
    const int64_t first = OffsetIn(entry, "start");
    const int64_t length = OffsetIn(entry, "length");
    const int64_t depth = OffsetIn(entry, "depth");
    // Only a compressed or encrypted cluster has no offset, and neither we nor guests write those.
    const int64_t offset = OffsetIn(entry, "offset");
    const bool has_data = IsTrueIn(entry, "data") && !IsTrueIn(entry, "zero");
    const bool is_located = offset >= 0 && depth >= 0 && depth < static_cast<int64_t>(files);
    if (first < 0 || first > reached || length < 0 || (has_data && !is_located))
      return DataLoss("a file of the volume is damaged at offset {}", reached);
    reached = std::clamp(first + length, reached, end);
    extents.push_back(has_data ? Extent{reached, static_cast<int>(depth), offset - first} : Extent{reached});
  }
  extents.push_back(Extent{end});  // What lies past the end of the files.
  return extents;
}

StatusOr<std::unique_ptr<DiskReader>> OpenChainReader(const Chain& chain) {
  ASSIGN_OR_RETURN(OpenChain open, OpenChain::Open(chain));
  if (chain.front().format == "raw") return std::make_unique<RawReader>(std::move(open.files.front()));
  return std::make_unique<LayeredReader>(std::move(open));
}

}  // namespace tutti::images
