#include "blockd/devices/locked_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>

#include "base/strings.h"

namespace tutti::blockd {
namespace {

// QEMU's programs share-lock the first of these bytes while they write, and the second while they cannot
// bear a writer. Holding just these two still lets `qemu-img info --force-share` look.
constexpr std::array<off_t, 2> kQemuWriterBytes = {101, 201};

bool LiesBelow(const Path& file, const Path& folder) {
  std::error_code error;
  const Path real_folder = std::filesystem::canonical(folder, error);
  if (error) return false;  // Nothing lies below a folder that does not exist.
  const Path real_file = std::filesystem::read_symlink(file, error);
  return error ||
         std::mismatch(real_folder.begin(), real_folder.end(), real_file.begin(), real_file.end()).first ==
             real_folder.end();
}

bool TakeWriterLocks(int fd) {
  return flock(fd, LOCK_EX | LOCK_NB) == 0 &&
         std::all_of(kQemuWriterBytes.begin(), kQemuWriterBytes.end(), [fd](off_t byte) {
           struct flock lock {
             .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1
           };
           return fcntl(fd, F_OFD_SETLK, &lock) == 0;
         });
}

// The kernel takes no lock on the file behind a loop device, so that file could get a writer of its own.
// Returns no descriptor for any other device, or if the file has no name any more.
StatusOr<Fd> LockLoopedFile(dev_t device, const std::string& name) {
  const StatusOr<std::string> looped =
      ReadFile(fmt::format("/sys/dev/block/{}:{}/loop/backing_file", major(device), minor(device)));
  if (!looped.ok()) return Fd();
  const std::string path(Trim(*looped));
  Fd file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (file.valid() && !TakeWriterLocks(file.get())) {
    return FailedPrecondition("{} is in use: its file {} is locked by another writer", name, Quote(path));
  }
  return file;
}

}  // namespace

StatusOr<LockedFile> LockedFile::Open(const Path& path, const Path& forbidden_folder) {
  const std::string name = Quote(path.native());
  if (!path.is_absolute()) return InvalidArgument("{} is not an absolute path", name);
  // Merely opening a pipe or a character device can block or have effects, so look first.
  ASSIGN_OR_RETURN(const Fd found, OpenFile(path, O_PATH));
  const Path same_file = fmt::format("/proc/self/fd/{}", found.get());
  struct stat facts {};
  if (fstat(found.get(), &facts) != 0) return ErrnoError(errno, name);
  const bool is_device = S_ISBLK(facts.st_mode);
  if (!is_device && !S_ISREG(facts.st_mode)) {
    return InvalidArgument("{} is neither a file nor a block device", name);
  }
  if (!forbidden_folder.empty() && LiesBelow(same_file, forbidden_folder)) {
    return InvalidArgument("{} is part of the daemon's own state in {}", name, forbidden_folder.native());
  }

  LockedFile file{Fd(open(same_file.c_str(), O_RDWR | O_CLOEXEC | (is_device ? O_EXCL : 0))),
                  {512, static_cast<uint64_t>(facts.st_size)}};
  if (!file.fd.valid() || !TakeWriterLocks(file.fd.get())) {
    if (errno != EBUSY && errno != EAGAIN) return ErrnoError(errno, name);
    return FailedPrecondition("{} is in use: it is locked by another writer, or mounted", name);
  }
  if (!is_device) return file;
  if (ioctl(file.fd.get(), BLKSSZGET, &file.geometry.block_size) != 0 ||
      ioctl(file.fd.get(), BLKGETSIZE64, &file.geometry.size_bytes) != 0) {
    return ErrnoError(errno, name);
  }
  ASSIGN_OR_RETURN(file.looped, LockLoopedFile(facts.st_rdev, name));
  return file;
}

}  // namespace tutti::blockd
