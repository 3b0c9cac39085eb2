#include "drivers/ceph/image_reader.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "base/units.h"
#include "drivers/ceph/programs.h"
#include "drivers/images/file_io.h"

namespace tutti::ceph {
namespace {

// Starting qemu-img and connecting cost as much as reading about this.
constexpr int64_t kWindowBytes = 32 * kMiB;
// Data is noted in units of RBD's objects.
constexpr int64_t kObjectBytes = 4 * kMiB;

// qemu-img's name for a range of the image. The rules allow no name that would need escaping.
std::string RangeName(const RbdImage& image, int64_t offset, int64_t length) {
  return fmt::format(
      R"(json:{{"driver":"raw","offset":{},"size":{},"file":{{"driver":"rbd","pool":"{}","image":"{}",{}"user":"{}","conf":"{}"}}}})",
      offset, length, image.access.pool, image.name,
      image.snapshot.empty() ? "" : fmt::format(R"("snapshot":"{}",)", image.snapshot), image.access.user,
      kConfigurationPath);
}

// Takes a line of `rbd diff`: an offset, a length, and "data" or "zero".
void NoteExtent(std::string_view line, int64_t image_size, std::set<int64_t>& objects) {
  const std::vector<std::string> words = Words(line);
  if (words.size() != 3 || words[2] != "data") return;
  const int64_t offset = std::clamp<int64_t>(ParseInt(words[0]).value_or(0), 0, image_size);
  const int64_t end = offset + std::clamp<int64_t>(ParseInt(words[1]).value_or(0), 0, image_size - offset);
  for (int64_t object = offset / kObjectBytes; object * kObjectBytes < end; ++object) objects.insert(object);
}

class ImageReader final : public images::DiskReader {
 public:
  ImageReader(RbdImage image, int64_t size) : image_(std::move(image)), size_(size) {}

  Status ReadAt(int64_t offset, std::span<char> buffer) override {
    while (!buffer.empty()) {
      const int64_t start = offset / kWindowBytes * kWindowBytes;
      if (start != window_start_) RETURN_IF_ERROR(FetchWindow(start));
      const std::span<char> part =
          buffer.first(std::min<size_t>(buffer.size(), start + kWindowBytes - offset));
      RETURN_IF_ERROR(images::ReadPadded(window_.get(), offset - start, part));
      offset += std::ssize(part);
      buffer = buffer.subspan(part.size());
    }
    return OkStatus();
  }

  StatusOr<int64_t> NextData(int64_t offset, int64_t end) override {
    if (!objects_) {
      ASSIGN_OR_RETURN(objects_, ListObjects());
    }
    const auto next = objects_->lower_bound(offset / kObjectBytes);
    return next == objects_->end() ? end : std::min(std::max(offset, *next * kObjectBytes), end);
  }

 private:
  StatusOr<std::set<int64_t>> ListObjects() const {
    std::set<int64_t> objects;
    std::string unread;
    const auto take = [&](std::string_view text) {
      unread += text;
      const size_t whole = unread.rfind('\n') + 1;
      for (const std::string& line : Split(std::string_view(unread).substr(0, whole), '\n'))
        NoteExtent(line, size_, objects);
      unread.erase(0, whole);
    };
    RETURN_IF_ERROR(
        RunCeph(image_.access, {"rbd", "diff", SpecOf(image_)}, {.timeout = 1h, .on_output = take}));
    return objects;
  }

  Status FetchWindow(int64_t start) {
    window_start_ = -1;
    ASSIGN_OR_RETURN(window_, MakeMemoryFile(""));
    if (start < size_) {
      ASSIGN_OR_RETURN(const Fd configuration, MakeMemoryFile(ConfigurationOf(image_.access)));
      const std::string range = RangeName(image_, start, std::min(kWindowBytes, size_ - start));
      ASSIGN_OR_RETURN(const RunResult result,
                       Run({.argv = {"qemu-img", "convert", "-O", "raw", range, "/proc/self/fd/4"},
                            .fds = {configuration.get(), window_.get()}}));
      if (result.exit_code != 0) {
        return Unavailable("reading from Ceph: {}",
                           Abbreviate(ReplaceAll(Trim(result.errors), range, "the image"), 300));
      }
    }
    window_start_ = start;
    return OkStatus();
  }

  const RbdImage image_;
  const int64_t size_;
  std::optional<std::set<int64_t>> objects_;  // The numbers of those that hold data.
  int64_t window_start_ = -1;
  Fd window_;
};

}  // namespace

StatusOr<std::unique_ptr<images::DiskReader>> OpenImageReader(const RbdImage& image) {
  ASSIGN_OR_RETURN(const int64_t size, SizeOfImage(image));
  return std::make_unique<ImageReader>(image, size);
}

}  // namespace tutti::ceph
