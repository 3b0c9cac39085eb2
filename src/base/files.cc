#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/log.h"

namespace tutti {

StatusOr<Fd> OpenFile(const Path& path, int flags, mode_t mode) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file.valid()) return ErrnoError(errno, path.native());
  return file;
}

StatusOr<std::string> ReadFile(const Path& path, size_t limit) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  return Annotate(ReadAll(file.get(), limit), path.native());
}

Status WriteFile(const Path& path, std::string_view contents, mode_t mode) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  return Annotate(WriteAll(file.get(), contents), path.native());
}

Status WriteFileAtomically(const Path& path, std::string_view contents, mode_t mode) {
  // A fixed name, so that the next attempt reuses what a crash left behind.
  const Path draft = path.native() + ".new";
  Status status = WriteFile(draft, contents, mode);
  if (status.ok() && chmod(draft.c_str(), mode) != 0) status = ErrnoError(errno, draft.native());
  if (status.ok()) status = SyncPath(draft);
  if (status.ok()) status = RenameDurably(draft, path);
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

Status SyncPath(const Path& path) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  return fsync(file.get()) == 0 ? OkStatus() : ErrnoError(errno, "syncing " + path.native());
}

Status RenameDurably(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return ErrnoError(errno, "renaming " + from.native());
  return SyncPath(to.has_parent_path() ? to.parent_path() : ".");
}

Status MakeDirectories(const Path& path, mode_t mode) {
  std::error_code ignored;
  if (path.empty() || std::filesystem::is_directory(path, ignored)) return OkStatus();
  RETURN_IF_ERROR(MakeDirectories(path.parent_path(), mode));
  if (mkdir(path.c_str(), mode) == 0) return OkStatus();
  const int error = errno;
  if (std::filesystem::is_directory(path, ignored)) return OkStatus();
  return ErrnoError(error == EEXIST ? ENOTDIR : error, "making the folder " + path.native());
}

Status RemovePath(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return error ? ErrnoError(error.value(), "removing " + path.native()) : OkStatus();
}

bool PathExists(const Path& path) {
  struct stat ignored {};
  return lstat(path.c_str(), &ignored) == 0;
}

StatusOr<std::vector<std::string>> ListDirectory(const Path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    names.push_back(at->path().filename());
  }
  if (error && error.value() != ENOENT) return ErrnoError(error.value(), "listing " + path.native());
  std::ranges::sort(names);
  return names;
}

StatusOr<Fd> LockFile(const Path& path) {
  ASSIGN_OR_RETURN(Fd file, OpenFile(path, O_RDWR | O_CREAT));
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) return ErrnoError(errno, "locking " + path.native());
  return file;
}

StatusOr<TemporaryDirectory> TemporaryDirectory::Make() {
  std::error_code error;
  std::string pattern = std::filesystem::temp_directory_path(error) / "tutti-XXXXXX";
  if (error || mkdtemp(pattern.data()) == nullptr) {
    return ErrnoError(error ? error.value() : errno, "making a temporary folder");
  }
  return TemporaryDirectory(pattern);
}

TemporaryDirectory::~TemporaryDirectory() {
  if (!path_.empty()) LogIfError(RemovePath(path_), "cleaning up");
}

}  // namespace tutti
