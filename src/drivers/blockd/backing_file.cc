#include "drivers/blockd/backing_file.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cerrno>

#include "base/files.h"
#include "base/strings.h"

namespace tutti::blockd {
namespace {

bool IsSameFile(const Path& a, const Path& b) {
  std::error_code error;
  return std::filesystem::equivalent(a, b, error);
}

bool HasLinkIn(const Path& file, const Path& folder) {
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (IsSameFile(entry->path(), file)) return true;
  }
  return false;
}

bool ReachesInto(const Path& file, const Path& folder) {
  struct stat about {};
  struct stat about_folder {};
  if (stat(file.c_str(), &about) != 0 || stat(folder.c_str(), &about_folder) != 0) return false;
  for (Path above = file; above.has_relative_path(); above = above.parent_path()) {
    if (IsSameFile(above.parent_path(), folder)) return true;
  }
  if (!S_ISBLK(about.st_mode))
    return about.st_nlink > 1 && about.st_dev == about_folder.st_dev && HasLinkIn(file, folder);
  const StatusOr<std::string> looped = ReadFile(
      fmt::format("/sys/dev/block/{}:{}/loop/backing_file", major(about.st_rdev), minor(about.st_rdev)));
  return about.st_rdev == about_folder.st_dev || (looped.ok() && ReachesInto(Trim(*looped), folder));
}

}  // namespace

StatusOr<std::string> ResolveBackingFile(const std::string& path,
                                         const std::vector<std::string>& own_folders) {
  if (!path.starts_with('/') || Printable(path) != path)
    return InvalidArgument("{} is no absolute path", Quote(path));
  std::error_code error;
  const Path real = std::filesystem::canonical(path, error);
  if (error) return ErrnoError(error.value(), Quote(path));
  const std::filesystem::file_status status = std::filesystem::status(real, error);
  if (!is_regular_file(status) && !is_block_file(status))
    return InvalidArgument("{} is neither a file nor a block device", Quote(path));
  if (Printable(real.native()) != real.native())
    return InvalidArgument("{} leads to a name that is not printable text", Quote(path));
  for (const std::string& folder : own_folders) {
    if (!ReachesInto(real, folder)) continue;
    return InvalidArgument("{} is part of Tutti's own state in {}; to use a volume, give its name instead",
                           Quote(path), folder);
  }
  return real.native();
}

}  // namespace tutti::blockd
