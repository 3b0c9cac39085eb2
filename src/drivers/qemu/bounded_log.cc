#include "drivers/qemu/bounded_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace tutti::qemu {
namespace {

constexpr int64_t kLargestLogPiece = 64 * kKiB;
constexpr int64_t kStatBlockBytes = 512;

}  // namespace

Status TrimLog(const Path& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return errno == ENOENT ? OkStatus() : ErrnoError(errno, path.native());
  // Twice as much is kept as is served, so that a reader does not meet the hole as it grows.
  const int64_t hole = facts.st_size - 2 * kLogBytesKept;
  if (hole <= 0 || facts.st_blocks * kStatBlockBytes < 3 * kLogBytesKept) return OkStatus();
  ASSIGN_OR_RETURN(const Fd log, OpenFile(path, O_WRONLY));
  if (fallocate(log.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, hole) == 0) return OkStatus();
  // Where the file system has no holes, losing the log is better than filling the disk.
  if (errno == EOPNOTSUPP && ftruncate(log.get(), 0) == 0) return OkStatus();
  return ErrnoError(errno, "trimming " + path.native());
}

StatusOr<LogPiece> ReadLogPiece(const Path& path, int64_t offset) {
  const StatusOr<Fd> log = OpenFile(path, O_RDONLY);
  if (absl::IsNotFound(log.status())) return LogPiece{};
  RETURN_IF_ERROR(log);
  const int64_t size = lseek(log->get(), 0, SEEK_END);
  if (size < 0) return ErrnoError(errno, path.native());
  const int64_t start =
      std::clamp(offset < 0 ? size + offset : offset, std::max<int64_t>(0, size - kLogBytesKept), size);
  std::string data(std::min(size - start, kLargestLogPiece), '\0');
  const ssize_t count = pread(log->get(), data.data(), data.size(), start);
  if (count < 0) return ErrnoError(errno, path.native());
  data.resize(count);
  return LogPiece{.data = std::move(data), .next_offset = start + count};
}

}  // namespace tutti::qemu
