#include "base/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace tutti {
namespace {

// _Fork skips the libraries' fork handlers, which are for children that go on running our code.
// ThreadSanitizer does not notice it, and would take the child for a thread that closes the others'
// descriptors.
pid_t Fork() {
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
  return fork();
#endif
#endif
  return _Fork();
}

// What the child tells its parent through a pipe: first its id, later a failure if there is one.
struct ChildReport {
  pid_t pid;
  int error;
  const char* step;  // A literal, so it has the same address in both.
};

// Everything that the child needs, prepared beforehand: after fork it may not allocate.
struct ChildPlan {
  const Command& command;
  Lifetime lifetime;
  pid_t parent;
  std::string program;
  std::string identity_draft;
  std::vector<char*> argv;
  std::vector<char*> environment;
  std::vector<int> fds;  // By their number in the child.
  int report_fd;
};

std::vector<char*> PointersTo(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void Report(const ChildPlan& plan, int error, const char* step) {
  const ChildReport report{getpid(), error, step};
  // If the parent has died, nobody wants this process any more.
  if (write(plan.report_fd, &report, sizeof report) < 0 || error != 0) _exit(127);
}

void Require(const ChildPlan& plan, bool succeeded, const char* step) {
  if (!succeeded) Report(plan, errno, step);
}

// The identity is the boot id and the process's own line of /proc, which has its id and start time.
void WriteIdentity(const ChildPlan& plan) {
  constexpr const char* kStep = "recording its identity";
  const int file = open(plan.identity_draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  Require(plan, file >= 0, kStep);
  for (const char* path : {"/proc/sys/kernel/random/boot_id", "/proc/self/stat"}) {
    std::array<char, 2048> text;
    const ssize_t size = read(open(path, O_RDONLY | O_CLOEXEC), text.data(), text.size());
    Require(plan, size > 0 && write(file, text.data(), size) == size, kStep);
  }
  Require(plan, rename(plan.identity_draft.c_str(), plan.command.identity_file.c_str()) == 0, kStep);
}

void ArrangeDescriptors(ChildPlan& plan) {
  constexpr const char* kStep = "passing descriptors";
  const int count = static_cast<int>(plan.fds.size());
  // First move all above the wanted numbers, so that none is overwritten before it is copied.
  plan.report_fd = fcntl(plan.report_fd, F_DUPFD_CLOEXEC, count);
  for (int& fd : plan.fds) Require(plan, (fd = fcntl(fd, F_DUPFD_CLOEXEC, count)) >= 0, kStep);
  for (int number = 0; number < count; ++number) Require(plan, dup2(plan.fds[number], number) >= 0, kStep);
  // Libraries open some descriptors without close-on-exec.
  Require(plan, close_range(count, ~0U, CLOSE_RANGE_CLOEXEC) == 0, kStep);
}

void DropPrivileges(const ChildPlan& plan, uid_t uid) {
  const gid_t extra = plan.command.extra_group.value_or(0);
  // The raw calls, as the library's would signal threads that the child does not have.
  Require(plan,
          syscall(SYS_setgroups, plan.command.extra_group ? 1 : 0, &extra) == 0 &&
              syscall(SYS_setresgid, uid, uid, uid) == 0 && syscall(SYS_setresuid, uid, uid, uid) == 0 &&
              prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0,
          "changing its user (which needs root)");
}

[[noreturn]] void BecomeProgram(ChildPlan& plan) {
  const Command& command = plan.command;
  if (plan.lifetime == Lifetime::kDetached) {
    const pid_t grandchild = Fork();
    Require(plan, grandchild >= 0, "forking");
    if (grandchild > 0) _exit(0);
  }
  setsid();
  if (!command.identity_file.empty()) WriteIdentity(plan);
  Report(plan, 0, nullptr);

  for (const int procs : command.cgroup_fds) Require(plan, write(procs, "0", 1) == 1, "joining its cgroup");
  if (command.network_namespace_fd >= 0) {
    Require(plan, setns(command.network_namespace_fd, CLONE_NEWNET) == 0, "entering its network namespace");
  }
  if (command.without_network)
    Require(plan, unshare(CLONE_NEWNET) == 0, "leaving the network (which needs root)");
  ArrangeDescriptors(plan);
  for (const auto& [resource, value] : command.limits) {
    const rlimit limit{value, value};
    Require(plan, setrlimit(resource, &limit) == 0, "setting its limits");
  }
  Require(plan, chdir("/") == 0, "leaving the working folder");
  if (command.uid) DropPrivileges(plan, *command.uid + (command.add_pid_to_uid ? getpid() : 0));
  // After the change of user, which clears it.
  if (plan.lifetime == Lifetime::kBoundToThread &&
      (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != plan.parent)) {
    _exit(127);
  }

  signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execve(plan.program.c_str(), plan.argv.data(), plan.environment.data());
  Report(plan, errno, "executing it");
  _exit(127);
}

}  // namespace

Fd OpenPidfd(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

StatusOr<Spawned> Spawn(const Command& command, Lifetime lifetime) {
  ASSIGN_OR_RETURN(const Path program, FindProgram(command.argv.at(0)));
  ASSIGN_OR_RETURN(const Fd null, OpenFile("/dev/null", O_RDWR));
  ASSIGN_OR_RETURN(Pipe reports, MakePipe());
  std::vector<std::string> environment = command.environment;
  environment.insert(environment.end(),
                     {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C"});
  ChildPlan plan{.command = command,
                 .lifetime = lifetime,
                 .parent = getpid(),
                 .program = program,
                 .identity_draft = command.identity_file.native() + ".new",
                 .argv = PointersTo(command.argv),
                 .environment = PointersTo(environment),
                 .report_fd = reports.write.get()};
  for (const int fd : {command.stdin_fd, command.stdout_fd, command.stderr_fd})
    plan.fds.push_back(fd < 0 ? null.get() : fd);
  plan.fds.insert(plan.fds.end(), command.fds.begin(), command.fds.end());

  const pid_t child = Fork();
  if (child < 0) return ErrnoError(errno, "starting " + command.argv[0]);
  if (child == 0) {
    close(reports.read.get());
    BecomeProgram(plan);
  }
  reports.write.Close();

  Spawned spawned{};
  ChildReport report{};
  while (TEMP_FAILURE_RETRY(read(reports.read.get(), &report, sizeof report)) == sizeof report &&
         report.error == 0) {
    spawned = {report.pid, OpenPidfd(report.pid)};
  }
  const bool failed = report.error != 0 || !spawned.pidfd.valid();
  if (failed && report.error == 0 && lifetime == Lifetime::kBoundToThread) kill(child, SIGKILL);
  if (failed || lifetime == Lifetime::kDetached) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (report.error != 0)
    return ErrnoError(report.error, fmt::format("starting {}: {}", command.argv[0], report.step));
  if (failed) return Internal("starting {}: it ended at once", command.argv[0]);
  return spawned;
}

}  // namespace tutti
