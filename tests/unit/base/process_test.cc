#include "base/process.h"

#include <future>

#include "base/event_loop.h"
#include "base/strings.h"
#include "base/unix_socket.h"
#include "testing/status.h"

namespace tutti {
namespace {

TEST(RunningAProgram, GivesInputAndCollectsBothOutputs) {
  const RunResult result =
      Must(tutti::Run({.argv = {"sh", "-c", "cat; echo oops >&2; exit 3"}}, {.input = "hello"}));
  EXPECT_EQ(result.output, "hello");
  EXPECT_EQ(result.errors, "oops\n");
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_ERROR(RunChecked({.argv = {"sh", "-c", "echo oops >&2; false"}}), kInternal, "oops");
}

TEST(RunningAProgram, PassesOnlyTheDescriptorsThatItIsGiven) {
  const Fd given = Must(MakeMemoryFile("secret"));
  const Fd careless(dup2(given.get(), 77));
  EXPECT_EQ(
      Must(RunChecked({.argv = {"sh", "-c", "cat <&3; test ! -e /proc/self/fd/77"}, .fds = {given.get()}})),
      "secret");
}

TEST(RunningAProgram, DropsPrivileges) {
  EXPECT_EQ(Must(RunChecked({.argv = {"sh", "-c", "id -u; id -G"}, .uid = 4321})), "4321\n4321\n");
}

TEST(RunningAProgram, EndsItOnTimeoutAndOnCancel) {
  EXPECT_ERROR(tutti::Run({.argv = {"sleep", "600"}}, {.timeout = 50ms}), kDeadlineExceeded, "sleep");
  const CancelToken cancel;
  EXPECT_ERROR(tutti::Run({.argv = {"sh", "-c", "echo; sleep 600"}},
                          {.cancel = cancel, .on_output = [&](std::string_view) { cancel.Cancel(); }}),
               kCancelled, "");
}

TEST(RunningAProgram, NamesThePackageOfAMissingOne) {
  EXPECT_ERROR(FindProgram("no-such-program", "some-package"), kFailedPrecondition,
               "apt-get install some-package");
}

TEST(DetachedProcess, IsAdoptedWhileItRunsAndNotAfter) {
  const TemporaryDirectory folder = Must(TemporaryDirectory::Make());
  const Path identity = folder.path() / "identity";
  const Process started = Must(Process::StartDetached({.argv = {"sleep", "600"}, .identity_file = identity}));
  const std::optional<Process> adopted = Must(Process::Adopt(identity));
  EXPECT_EQ(adopted ? adopted->pid() : 0, started.pid());

  // The same id from another boot is another process.
  ASSERT_OK(WriteFile(folder.path() / "old", "x" + Must(ReadFile(identity)).substr(1)));
  EXPECT_FALSE(Must(Process::Adopt(folder.path() / "old")));

  EventLoop loop;
  std::promise<void> exited;
  const EventLoop::Handle wait = loop.WhenReadable(started.exit_fd(), [&] { exited.set_value(); });
  ASSERT_OK(started.Stop(5s));
  EXPECT_EQ(exited.get_future().wait_for(30s), std::future_status::ready);
  EXPECT_FALSE(Must(Process::Adopt(identity)));
}

TEST(DetachedProcess, AnIdOutOfRangeNamesNoOtherProcess) {
  EXPECT_TRUE(ProcessIdentity::Parse("boot\n1 (a) S", "boot\n").has_value());
  EXPECT_FALSE(ProcessIdentity::Parse("boot\n4294967297 (a) S", "boot\n").has_value());
}

TEST(EventLoop, ACancelledTimerNeverFires) {
  EventLoop loop;
  std::promise<void> release;
  std::promise<void> later;
  bool fired = false;
  loop.Post([&] { release.get_future().wait(); });
  loop.After(0s, [&] { fired = true; }).Cancel();
  loop.After(20ms, [&] { later.set_value(); }).Detach();
  release.set_value();
  later.get_future().wait();
  EXPECT_FALSE(fired);
}

TEST(Files, ALockKeepsASecondHolderOut) {
  const TemporaryDirectory folder = Must(TemporaryDirectory::Make());
  Fd lock = Must(LockFile(folder.path() / "lock"));
  EXPECT_ERROR(LockFile(folder.path() / "lock"), kUnavailable, "locking");
  lock.Close();
  EXPECT_OK(LockFile(folder.path() / "lock"));
}

TEST(Files, ASocketWorksUnderADeepFolder) {
  const TemporaryDirectory folder = Must(TemporaryDirectory::Make());
  const Path socket = folder.path() / std::string(200, 'd') / "s.sock";
  ASSERT_OK(MakeDirectories(socket.parent_path()));
  const Fd listener = Must(ListenUnix(socket));
  EXPECT_OK(ConnectUnix(socket));
  EXPECT_EQ(std::filesystem::status(socket).permissions(), std::filesystem::perms(0600));
}

}  // namespace
}  // namespace tutti
