#include "drivers/images/file_sink.h"

#include <fcntl.h>

#include "base/units.h"
#include "drivers/images/checksum.h"
#include "drivers/images/decompress.h"
#include "drivers/images/file_io.h"

namespace tutti::images {
namespace {

constexpr int64_t kCachedBytes = 64 * kMiB;

class FileSink final : public ImageSink {
 public:
  FileSink(Fd file, const Expectation& expectation)
      : file_(std::move(file)), expectation_(expectation), checksum_(expectation.checksum) {}

  Status Write(std::string_view piece) override {
    received_ += std::ssize(piece);
    if (received_ > expectation_.limit) return TooLargeError(expectation_);
    checksum_.Update(piece);
    if (decompressor_) return decompressor_->Write(piece);
    head_ += piece;
    return head_.size() < kCompressionMagicBytes ? OkStatus() : BeginDecompressing();
  }

  Status Finish() override {
    RETURN_IF_ERROR(checksum_.Verify());
    if (!decompressor_) RETURN_IF_ERROR(BeginDecompressing());
    RETURN_IF_ERROR(decompressor_->Finish());
    RETURN_IF_ERROR(SetFileSize(file_.get(), stored_));  // The file may end in a hole.
    return SyncFile(file_.get());
  }

 private:
  Status BeginDecompressing() {
    decompressor_ = Decompressor::For(head_, [this](std::string_view bytes) { return Store(bytes); });
    return decompressor_->Write(std::exchange(head_, {}));
  }

  Status Store(std::string_view bytes) {
    if (stored_ + std::ssize(bytes) > expectation_.limit) {
      return Annotate(TooLargeError(expectation_), "once decompressed");
    }
    RETURN_IF_ERROR(WriteSparse(file_.get(), stored_, bytes));
    stored_ += std::ssize(bytes);
    // The disk works while the rest arrives, so that the last flush has little left to do.
    if (stored_ - flushed_ >= 8 * kMiB) {
      sync_file_range(file_.get(), flushed_, stored_ - flushed_, SYNC_FILE_RANGE_WRITE);
      flushed_ = stored_;
      // A large image must not push the guests' disks out of the host's cache.
      if (stored_ > kCachedBytes) posix_fadvise(file_.get(), 0, stored_ - kCachedBytes, POSIX_FADV_DONTNEED);
    }
    return OkStatus();
  }

  Fd file_;
  Expectation expectation_;
  ChecksumVerifier checksum_;
  std::string head_;  // What arrived before the compression could be told.
  std::unique_ptr<Decompressor> decompressor_;
  int64_t received_ = 0;
  int64_t stored_ = 0;
  int64_t flushed_ = 0;
};

}  // namespace

StatusOr<std::unique_ptr<ImageSink>> OpenFileSink(const Path& path, const Expectation& expectation) {
  ASSIGN_OR_RETURN(Fd file, OpenFile(path, O_WRONLY | O_TRUNC));
  return std::make_unique<FileSink>(std::move(file), expectation);
}

Status TooLargeError(const Expectation& expectation) {
  return OutOfRange("the image is larger than {}", expectation.limit_name);
}

}  // namespace tutti::images
