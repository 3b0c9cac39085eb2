// Other programs: short ones that we wait for, and services that outlive us and are found again.
// A program gets an argument vector, never a shell line, and only the descriptors that it is given.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/cancel.h"
#include "base/fd.h"
#include "base/files.h"

namespace tutti {

// What to run, and how confined. Descriptors stay the caller's.
struct Command {
  // argv[0] is a path, or a name for FindProgram.
  std::vector<std::string> argv;
  // "NAME=value". The child has only these, a fixed PATH and LC_ALL=C.
  std::vector<std::string> environment;
  // -1 is /dev/null. Run sets these three itself, where they are -1.
  int stdin_fd = -1;
  int stdout_fd = -1;
  int stderr_fd = -1;
  // They become descriptors 3, 4, ... in the child.
  std::vector<int> fds;
  // A network namespace to enter.
  int network_namespace_fd = -1;
  // Gives it an empty network namespace.
  bool without_network = false;
  // Open cgroup.procs files; the child joins each before it runs.
  std::vector<int> cgroup_fds;
  // RLIMIT_* and the value for both of its limits.
  std::vector<std::pair<int, rlim_t>> limits;
  // Runs with this user and group id, no other groups, and no way to gain privileges.
  std::optional<uid_t> uid;
  // Adds the child's process id to `uid`, which gives it a user that no other process on the machine has.
  bool add_pid_to_uid = false;
  // A group that it has as well, such as kvm.
  std::optional<gid_t> extra_group;
  // The child writes its identity here before it runs, so that no crash of ours leaves a process that
  // Process::Adopt cannot find.
  Path identity_file;
};

// What a Command's `identity_file` says.
struct ProcessIdentity {
  // Nothing if it is of another boot, or has no process id.
  static std::optional<ProcessIdentity> Parse(std::string_view text, std::string_view boot_id);

  pid_t pid = 0;
  std::string start_time;
};

// A handle on one process. It refers to that process for good, even if its id is reused.
class Process {
 public:
  // Starts a program in a session of its own. It is not our child: it outlives us, and init reaps it.
  static StatusOr<Process> StartDetached(const Command& command);

  // The process that wrote `identity_file`, if it is still running, in this boot of the machine.
  static StatusOr<std::optional<Process>> Adopt(const Path& identity_file);

  pid_t pid() const { return pid_; }
  // Becomes readable when the process ends.
  int exit_fd() const { return pidfd_.get(); }
  bool IsRunning() const { return !WaitForExit(0s); }
  bool WaitForExit(Duration timeout) const { return WaitReadable(pidfd_.get(), timeout); }
  // A process that has ended is no error.
  Status Signal(int signal) const;
  // Sends SIGTERM, then SIGKILL after `grace`, and waits for the end.
  Status Stop(Duration grace) const;

 private:
  Process(pid_t pid, Fd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}

  pid_t pid_;
  Fd pidfd_;
};

struct RunOptions {
  // The standard input.
  std::string input;
  Duration timeout = 60s;
  CancelToken cancel;
  // If set, gets the standard output as it comes, which is then not kept.
  std::function<void(std::string_view)> on_output;
};

struct RunResult {
  // 128 plus the signal, if one ended it.
  int exit_code = 0;
  // The first 16 MiB of each.
  std::string output;
  std::string errors;
};

// Runs a program to its end. It is killed on a timeout, on cancellation, and when we die.
StatusOr<RunResult> Run(const Command& command, const RunOptions& options = {});

// Run, where a non-zero exit is an INTERNAL error with the program's own words. Returns its output.
StatusOr<std::string> RunChecked(const Command& command, const RunOptions& options = {});

// Looks in PATH, and in the sbin folder beside each of its bin folders. FAILED_PRECONDITION names the
// Debian `package` to install.
StatusOr<Path> FindProgram(std::string_view name, std::string_view package = {});

}  // namespace tutti
