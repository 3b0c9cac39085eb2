#include "base/process.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <limits>

#include "base/spawn.h"
#include "base/strings.h"
#include "base/units.h"

namespace tutti {
namespace {

constexpr size_t kMostOutputKept = 16 * kMiB;

// The start time in a line of /proc/PID/stat. The name before it is in parentheses and may hold anything.
std::string StartTimeIn(std::string_view stat) {
  const std::vector<std::string> fields = Words(stat.substr(stat.rfind(')') + 1));
  return fields.size() > 19 ? fields[19] : "";
}

// Reads both outputs until they close and the process has ended.
Status CollectOutput(const Spawned& child, int output, int errors, const RunOptions& options,
                     RunResult& result) {
  const auto deadline = std::chrono::steady_clock::now() + options.timeout;
  std::array<pollfd, 3> watched = {{{output, POLLIN}, {errors, POLLIN}, {child.pidfd.get(), POLLIN}}};
  while (watched[0].fd >= 0 || watched[1].fd >= 0 || watched[2].fd >= 0) {
    if (options.cancel.cancelled()) return Cancelled("cancelled");
    if (std::chrono::steady_clock::now() > deadline) {
      return DeadlineExceeded("it did not finish within {}", FormatDuration(options.timeout));
    }
    if (poll(watched.data(), watched.size(), 100) <= 0) continue;
    if (watched[2].revents != 0) watched[2].fd = -1;
    for (const size_t which : {0, 1}) {
      if (watched[which].revents == 0) continue;
      std::array<char, 16384> buffer;
      const ssize_t count = TEMP_FAILURE_RETRY(read(watched[which].fd, buffer.data(), buffer.size()));
      std::string& kept = which == 0 ? result.output : result.errors;
      if (count <= 0) {
        watched[which].fd = -1;
      } else if (which == 0 && options.on_output) {
        options.on_output({buffer.data(), static_cast<size_t>(count)});
      } else if (kept.size() < kMostOutputKept) {
        kept.append(buffer.data(), count);
      }
    }
  }
  return OkStatus();
}

}  // namespace

std::optional<ProcessIdentity> ProcessIdentity::Parse(std::string_view text, std::string_view boot_id) {
  if (!text.starts_with(boot_id)) return std::nullopt;
  text.remove_prefix(boot_id.size());
  const int64_t number = ParseInt(text.substr(0, text.find(' '))).value_or(0);
  if (number <= 0 || number > std::numeric_limits<pid_t>::max()) return std::nullopt;
  return ProcessIdentity{static_cast<pid_t>(number), StartTimeIn(text)};
}

StatusOr<Process> Process::StartDetached(const Command& command) {
  ASSIGN_OR_RETURN(Spawned spawned, Spawn(command, Lifetime::kDetached));
  return Process(spawned.pid, std::move(spawned.pidfd));
}

StatusOr<std::optional<Process>> Process::Adopt(const Path& identity_file) {
  const StatusOr<std::string> identity = ReadFile(identity_file);
  if (absl::IsNotFound(identity.status())) return std::nullopt;
  RETURN_IF_ERROR(identity);
  ASSIGN_OR_RETURN(const std::string boot_id, ReadFile("/proc/sys/kernel/random/boot_id"));
  const std::optional<ProcessIdentity> recorded = ProcessIdentity::Parse(*identity, boot_id);
  if (!recorded) return std::nullopt;
  const pid_t pid = recorded->pid;
  // Opened before the comparison, so that the id cannot pass to another process in between.
  Process process(pid, OpenPidfd(pid));
  if (!process.pidfd_.valid()) {
    if (errno == ESRCH || errno == EINVAL || errno == ENOENT) return std::nullopt;
    return ErrnoError(errno, "opening a process");
  }
  const StatusOr<std::string> present = ReadFile(fmt::format("/proc/{}/stat", pid));
  if (!process.IsRunning()) return std::nullopt;
  RETURN_IF_ERROR(present);
  if (StartTimeIn(*present) != recorded->start_time) return std::nullopt;
  return process;
}

Status Process::Signal(int signal) const {
  if (syscall(SYS_pidfd_send_signal, pidfd_.get(), signal, nullptr, 0) == 0 || errno == ESRCH)
    return OkStatus();
  return ErrnoError(errno, fmt::format("signalling process {}", pid_));
}

Status Process::Stop(Duration grace) const {
  if (grace > 0s) {
    RETURN_IF_ERROR(Signal(SIGTERM));
    if (WaitForExit(grace)) return OkStatus();
  }
  RETURN_IF_ERROR(Signal(SIGKILL));
  if (WaitForExit(30s)) return OkStatus();
  return DeadlineExceeded("process {} does not end, even when killed; it may be waiting for a disk", pid_);
}

StatusOr<RunResult> Run(const Command& command, const RunOptions& options) {
  // A file rather than a pipe, so that writing the input can never block.
  ASSIGN_OR_RETURN(const Fd input, MakeMemoryFile(options.input));
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSIGN_OR_RETURN(Pipe errors, MakePipe());
  Command wired = command;
  if (wired.stdin_fd < 0) wired.stdin_fd = input.get();
  if (wired.stdout_fd < 0) wired.stdout_fd = output.write.get();
  if (wired.stderr_fd < 0) wired.stderr_fd = errors.write.get();
  ASSIGN_OR_RETURN(const Spawned child, Spawn(wired, Lifetime::kBoundToThread));
  output.write.Close();
  errors.write.Close();

  RunResult result;
  const Status collected = CollectOutput(child, output.read.get(), errors.read.get(), options, result);
  if (!collected.ok()) kill(-child.pid, SIGKILL);
  int how = 0;
  TEMP_FAILURE_RETRY(waitpid(child.pid, &how, 0));
  RETURN_IF_ERROR(Annotate(collected, command.argv[0]));
  result.exit_code = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
  return result;
}

StatusOr<std::string> RunChecked(const Command& command, const RunOptions& options) {
  ASSIGN_OR_RETURN(RunResult result, Run(command, options));
  if (result.exit_code == 0) return std::move(result.output);
  return Internal("{} failed with status {}: {}", Path(command.argv[0]).filename().native(), result.exit_code,
                  Abbreviate(ReplaceAll(Trim(result.errors), "\n", "; "), 1000));
}

StatusOr<Path> FindProgram(std::string_view name, std::string_view package) {
  std::vector<Path> candidates;
  if (name.find('/') != std::string_view::npos) {
    candidates.emplace_back(name);
  } else {
    const char* search = std::getenv("PATH");
    for (const std::string& folder : Split(search != nullptr ? search : "/usr/bin:/bin", ':')) {
      candidates.push_back(Path(folder) / name);
      if (folder.ends_with("/bin")) candidates.push_back(Path(folder).parent_path() / "sbin" / name);
    }
  }
  for (const Path& candidate : candidates) {
    std::error_code error;
    if (access(candidate.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(candidate, error)) {
      return std::filesystem::absolute(candidate, error);
    }
  }
  if (package.empty()) return FailedPrecondition("the program {} is not installed", name);
  return FailedPrecondition("the program {} is not installed; install it with `apt-get install {}`", name,
                            package);
}

}  // namespace tutti
