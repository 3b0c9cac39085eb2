#include "blockd/devices/file_device.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

namespace tutti::blockd {
namespace {

// The page cache makes its folios as large as the write that fills them, and ext4 then walks a whole folio
// for every later write into it. After writes of 1 MiB, that was half the cost of a write of 4 KiB.
constexpr uint64_t kMaxWriteBytes = 128U << 10U;

class FileDevice final : public Device {
 public:
  FileDevice(Loop& loop, LockedFile file, const Geometry& geometry)
      : Device(loop, geometry), file_(std::move(file.fd)), looped_(std::move(file.looped)) {}

  Status Health() const override {
    if (sync_error_ == 0) return OkStatus();
    return DataLoss("the host could not store what was written: {}",
                    std::generic_category().message(sync_error_));
  }

 private:
  // A request on its way through one or more system calls.
  struct Job {
    explicit Job(FileDevice& device)
        : on_result([this, &device](int result) { device.Advance(*this, result); }) {}

    OnResult on_result;
    IoRequest* request = nullptr;
    Op step = Op::kRead;
    uint64_t transferred = 0;
  };

  void Start(IoRequest& request) override {
    Job& job = jobs_.Take(*this);
    job.request = &request;
    job.step = request.io.op;
    job.transferred = 0;
    Issue(job);
  }

  void Issue(Job& job) {
    loop_.Submit(job.on_result, [&](io_uring_sqe* entry) { Prepare(job, entry); });
  }

  void Prepare(const Job& job, io_uring_sqe* entry) const {
    const Io& io = job.request->io;
    const uint64_t offset = io.offset + job.transferred;
    const uint64_t length = io.length - job.transferred;
    switch (job.step) {
      case Op::kRead:
        return io_uring_prep_read(entry, file_.get(), io.data + job.transferred, length, offset);
      case Op::kWrite:
        return io_uring_prep_write(entry, file_.get(), io.data + job.transferred,
                                   std::min(length, kMaxWriteBytes), offset);
      case Op::kFlush:
        return io_uring_prep_fsync(entry, file_.get(), IORING_FSYNC_DATASYNC);
      case Op::kTrim:
      case Op::kWriteZeroes:
        const int mode = job.step == Op::kTrim || io.may_unmap ? FALLOC_FL_PUNCH_HOLE : FALLOC_FL_ZERO_RANGE;
        return io_uring_prep_fallocate(entry, file_.get(), mode | FALLOC_FL_KEEP_SIZE, offset, length);
    }
  }

  void Advance(Job& job, int result) {
    const Io& io = job.request->io;
    if (result == -EINTR || result == -EAGAIN) return Issue(job);
    if (job.step == Op::kFlush) {
      // Linux reports a failed write-back once and then forgets it, but the data stays lost.
      if (result < 0) sync_error_ = -result;
      return End(job, sync_error_);
    }
    if (result == -EOPNOTSUPP && job.step == Op::kTrim) return End(job, 0);  // Trimming is only advice.
    if (result == -EOPNOTSUPP && job.step == Op::kWriteZeroes) {
      jobs_.Give(job);
      return WriteZerosAsData(*job.request);
    }
    if (result < 0) return End(job, -result);
    if (job.step == Op::kRead || job.step == Op::kWrite) {
      if (result == 0) return End(job, EIO);  // Somebody has shortened the file.
      job.transferred += result;
      if (job.transferred < io.length) return Issue(job);
    }
    if (!io.fua || job.step == Op::kRead) return End(job, 0);
    job.step = Op::kFlush;
    Issue(job);
  }

  void End(Job& job, int error) {
    jobs_.Give(job);
    job.request->Complete(error);
  }

  Fd file_;
  Fd looped_;
  int sync_error_ = 0;
  Pool<Job> jobs_;
};

}  // namespace

StatusOr<std::shared_ptr<Device>> OpenFileDevice(Loop& loop, LockedFile file, const Geometry& wanted) {
  ASSIGN_OR_RETURN(const Geometry geometry, FitGeometry(wanted, file.geometry));
  return std::make_shared<FileDevice>(loop, std::move(file), geometry);
}

}  // namespace tutti::blockd
