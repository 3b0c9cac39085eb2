// Files and folders, with errors that name the path.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/status.h"

namespace tutti {

using Path = std::filesystem::path;

StatusOr<Fd> OpenFile(const Path& path, int flags, mode_t mode = 0600);
StatusOr<std::string> ReadFile(const Path& path, size_t limit = size_t{16} << 20U);

// Writes in place, as files under /proc and /sys need.
Status WriteFile(const Path& path, std::string_view contents, mode_t mode = 0600);

// Replaces a file durably: after a crash it has the old contents or the new.
Status WriteFileAtomically(const Path& path, std::string_view contents, mode_t mode = 0600);

// Makes a file's contents, or a folder's list of names, durable.
Status SyncPath(const Path& path);

// Renames, and makes the new name durable.
Status RenameDurably(const Path& from, const Path& to);

// Makes the folder and its missing parents.
Status MakeDirectories(const Path& path, mode_t mode = 0700);

// Removes a file or a folder with its contents. One that does not exist is no error.
Status RemovePath(const Path& path);

bool PathExists(const Path& path);

// The names in a folder, sorted. A missing folder has none.
StatusOr<std::vector<std::string>> ListDirectory(const Path& path);

// Takes an exclusive lock that lasts until the descriptor closes or the process ends. UNAVAILABLE if another
// process holds it.
StatusOr<Fd> LockFile(const Path& path);

// A new folder in the system's temporary folder, removed with its contents on destruction.
class TemporaryDirectory {
 public:
  static StatusOr<TemporaryDirectory> Make();
  TemporaryDirectory(TemporaryDirectory&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  TemporaryDirectory& operator=(TemporaryDirectory&&) = delete;
  ~TemporaryDirectory();

  const Path& path() const { return path_; }

 private:
  explicit TemporaryDirectory(Path path) : path_(std::move(path)) {}

  Path path_;
};

}  // namespace tutti
