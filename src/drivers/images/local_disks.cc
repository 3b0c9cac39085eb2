#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cerrno>
#include <cstdio>

#include "drivers/images/chain_reader.h"
#include "drivers/images/disks.h"
#include "drivers/images/fetch.h"
#include "drivers/images/file_io.h"
#include "drivers/images/file_sink.h"
#include "drivers/images/gate.h"
#include "drivers/images/qemu_img.h"

namespace tutti::images {
namespace {

void ReportPercentage(std::string_view printed, int64_t size, const Work& work) {
  if (const std::optional<int> percent = ParsePercentage(printed)) work.progress(size * *percent / 100, size);
}

Status CopyInto(int fd, const Chain& source, int64_t size, const Work& work) {
  ASSIGN_OR_RETURN(const OpenChain input, OpenChain::Open(source));
  const bool reflinked = source.front().format == "raw" && ioctl(fd, FICLONE, input.files[0].get()) == 0;
  RETURN_IF_ERROR(SetFileSize(fd, size));
  if (reflinked) return OkStatus();
  // The operation's own deadline cancels it long before this.
  const RunOptions options{.timeout = 7 * 24h,
                           .cancel = work.cancel,
                           .on_output = [&](std::string_view text) { ReportPercentage(text, size, work); }};
  return RunQemuImg(
             {"convert", "-p", "-n", "--target-is-zero", "-O", "raw", input.name, OutputName(source.size())},
             input, fd, options)
      .status();
}

class LocalDisks final : public Disks {
 public:
  Status MakeFolder(const Path& folder) override {
    if (mkdir(folder.c_str(), 0700) == 0) return SyncPath(folder.parent_path());
    return errno == EEXIST ? OkStatus() : DiskError(errno, "making the folder " + folder.native());
  }

  StatusOr<std::vector<std::string>> List(const Path& folder) override { return ListDirectory(folder); }

  StatusOr<Space> Measure(const Path& folder) override {
    struct statvfs facts {};
    if (statvfs(folder.c_str(), &facts) != 0) return ErrnoError(errno, "measuring " + folder.native());
    return Space{static_cast<int64_t>(facts.f_blocks * facts.f_frsize),
                 static_cast<int64_t>(facts.f_bavail * facts.f_frsize)};
  }

  Status Remove(const Path& path) override {
    if (std::remove(path.c_str()) == 0) return SyncPath(path.parent_path());
    return errno == ENOENT ? OkStatus() : ErrnoError(errno, "removing " + path.native());
  }

  Status CreateBlank(const Path& path, int64_t size) override {
    return CreateDurably(path, [&](int fd) { return SetFileSize(fd, size); });
  }

  // The parent's name goes into the header only so that an operator's own tools can follow the chain.
  Status CreateOverlay(const Path& path, const DiskFile& parent, int64_t size) override {
    return CreateDurably(path, [&](int fd) {
      return RunQemuImg({"create", "-q", "-f", "qcow2", "-u", "-b", parent.path.filename(), "-F",
                         parent.format, OutputName(0), std::to_string(size)},
                        {}, fd)
          .status();
    });
  }

  Status Copy(const Chain& source, const Path& path, int64_t size, const Work& work) override {
    return CreateDurably(path, [&](int fd) { return CopyInto(fd, source, size, work); });
  }

  Status Grow(const Path& path, int64_t size) override {
    ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_WRONLY));
    ASSIGN_OR_RETURN(const int64_t present, FileSize(file.get()));
    if (present < size) RETURN_IF_ERROR(SetFileSize(file.get(), size));
    return SyncFile(file.get());
  }

  StatusOr<std::unique_ptr<ImageSink>> Receive(const Path& path, const Expectation& expectation) override {
    return OpenFileSink(path, expectation);
  }

  Status Fetch(const FetchRequest& request, const Path& path, const Work& work) override {
    return FetchImage(request, path, work);
  }

  StatusOr<ImageInfo> Inspect(const Path& path, const CancelToken& cancel) override {
    return InspectImage(path, cancel);
  }

  StatusOr<std::unique_ptr<DiskReader>> Read(const Chain& chain) override { return OpenChainReader(chain); }
};

}  // namespace

std::unique_ptr<Disks> MakeLocalDisks() { return std::make_unique<LocalDisks>(); }

}  // namespace tutti::images
