#include "drivers/images/qemu_img.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/strings.h"
#include "base/units.h"
#include "drivers/images/file_io.h"

namespace tutti::images {
namespace {

// qemu-img takes no descriptors as such, so it reopens them through /proc, which checks the file's mode but
// not its folder's. Disk files therefore belong to this group, and lie in folders that it cannot enter.
// Each run is the user kToolGroup + the id of its thread, so that no two runs can look into each other.
constexpr gid_t kToolGroup = 0x71000000;
constexpr mode_t kToolReads = 0640;
constexpr mode_t kToolWrites = 0660;

Status Permit(int fd, mode_t mode) {
  if (geteuid() != 0) return OkStatus();
  if (fchown(fd, 0, kToolGroup) == 0 && fchmod(fd, mode) == 0) return OkStatus();
  return DiskError(errno, "handing a file to qemu-img");
}

// qemu-img's complaint without our name for the file, which means nothing to a user.
std::string Complaint(const RunResult& result, const std::string& input_name) {
  std::string text = ReplaceAll(Trim(result.errors), "qemu-img: ", "");
  if (!input_name.empty()) text = ReplaceAll(text, input_name, "the image");
  if (text.empty()) return fmt::format("it ended with status {}", result.exit_code);
  return Abbreviate(ReplaceAll(text, "\n", "; "), 500);
}

}  // namespace

StatusOr<OpenChain> OpenChain::Open(const Chain& chain) {
  OpenChain open;
  std::vector<std::string> formats;
  for (const DiskFile& file : chain) {
    ASSIGN_OR_RETURN(open.files.emplace_back(), OpenFile(file.path, O_RDONLY));
    RETURN_IF_ERROR(Permit(open.files.back().get(), kToolReads));
    formats.push_back(file.format);
  }
  open.name = ChainName(formats);
  return open;
}

std::string ChainName(const std::vector<std::string>& formats) {
  std::string node = "null";
  for (size_t i = formats.size(); i-- > 0;) {
    const bool may_have_backing = formats[i] == "qcow2" || formats[i] == "vmdk";
    // Unlocked: the records decide who uses a file, and a reader must never keep a guest from starting.
    node = fmt::format(R"({{"driver":"{}","file":{{"driver":"file","filename":"{}","locking":"off"}}{}}})",
                       formats[i], OutputName(i), may_have_backing ? R"(,"backing":)" + node : "");
  }
  return "json:" + node;
}

std::string OutputName(size_t inputs) { return fmt::format("/proc/self/fd/{}", 3 + inputs); }

Command QemuImgCommand(const std::vector<std::string>& arguments, std::vector<int> fds) {
  // Without the setting, glibc reserves 64 MiB of the address space for each of qemu-img's I/O threads.
  Command command{.argv = {"qemu-img"},
                  .environment = {"MALLOC_ARENA_MAX=1"},
                  .fds = std::move(fds),
                  .limits = {{RLIMIT_AS, 2 * kGiB}, {RLIMIT_CORE, 0}}};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  if (geteuid() == 0) {
    command.uid = kToolGroup + gettid();
    command.extra_group = kToolGroup;
    command.without_network = true;
  }
  return command;
}

StatusOr<std::string> RunQemuImg(const std::vector<std::string>& arguments, const OpenChain& input,
                                 int output_fd, const RunOptions& options, int harmless_status) {
  RETURN_IF_ERROR(CheckPrerequisites());
  std::vector<int> fds;
  for (const Fd& file : input.files) fds.push_back(file.get());
  if (output_fd >= 0) {
    fds.push_back(output_fd);
    RETURN_IF_ERROR(Permit(output_fd, kToolWrites));
  }
  ASSIGN_OR_RETURN(RunResult result, Run(QemuImgCommand(arguments, std::move(fds)), options));
  if (output_fd >= 0) RETURN_IF_ERROR(Permit(output_fd, kToolReads));
  if (result.exit_code == 0 || result.exit_code == harmless_status) return std::move(result.output);
  for (const std::string_view full : {"No space left on device", "Disk quota exceeded"}) {
    if (result.errors.find(full) != std::string::npos) return DiskFullError();
  }
  return InvalidArgument("qemu-img cannot {} the image: {}", arguments[0] == "info" ? "read" : arguments[0],
                         Complaint(result, input.name));
}

StatusOr<std::string> QueryQemuImg(std::vector<std::string> arguments, const OpenChain& input,
                                   const CancelToken& cancel) {
  arguments.insert(arguments.end(), {"--output=json", input.name});
  return RunQemuImg(arguments, input, -1, {.cancel = cancel});
}

std::optional<int> ParsePercentage(std::string_view printed) {
  const size_t open = printed.rfind('(');
  if (open == std::string_view::npos) return std::nullopt;
  printed.remove_prefix(open + 1);
  const int64_t percent = ParseInt(printed.substr(0, printed.find('.'))).value_or(-1);
  if (percent < 0 || percent > 100) return std::nullopt;
  return static_cast<int>(percent);
}

Status CheckPrerequisites() { return FindProgram("qemu-img", "qemu-utils").status(); }

}  // namespace tutti::images
