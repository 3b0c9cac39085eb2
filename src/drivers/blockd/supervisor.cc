#include "drivers/blockd/supervisor.h"

#include <fcntl.h>

#include <mutex>

#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "base/unix_socket.h"
#include "drivers/blockd/frames.h"

namespace tutti::blockd {
namespace {

constexpr Duration kLongestStart = 30s;
constexpr uint32_t kWatchMilliseconds = 3'600'000;
constexpr uintmax_t kLongestKeptLog = kMiB;

StatusOr<Path> FindBlockd() {
  std::error_code error;
  Path beside = std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / "tutti-blockd";
  if (!error && PathExists(beside)) return beside;
  return FailedPrecondition("{} is missing; build or install it beside tuttid", beside.native());
}

class ProcessSupervisor final : public Supervisor {
 public:
  ProcessSupervisor(Path folder, EventLoop& loop) : folder_(std::move(folder)), loop_(loop) {}

  StatusOr<State> Apply(const Config& config, std::function<void()> on_change) override {
    const std::lock_guard lock(mutex_);
    ASSIGN_OR_RETURN(std::optional<Process> process, Process::Adopt(identity_));
    if (ServesNothing(config)) {
      if (process) RETURN_IF_ERROR(Stop(*process));
      return State();
    }
    if (!process) {
      ASSIGN_OR_RETURN(process, Start());
    }
    RETURN_IF_ERROR(AwaitSocket(*process));
    ASSIGN_OR_RETURN(State state, client_.Apply(config));
    RETURN_IF_ERROR(Watch(state.revision(), std::move(on_change)));
    return state;
  }

  StatusOr<State> Look() override {
    ASSIGN_OR_RETURN(const std::optional<Process> process, Process::Adopt(identity_));
    return process ? client_.GetState() : State();
  }

 private:
  StatusOr<Process> Start() const {
    ASSIGN_OR_RETURN(const Path program, FindBlockd());
    RETURN_IF_ERROR(MakeDirectories(folder_));
    std::error_code missing;
    const int fresh = std::filesystem::file_size(log_, missing) > kLongestKeptLog ? O_TRUNC : 0;
    ASSIGN_OR_RETURN(const Fd log, OpenFile(log_, O_WRONLY | O_CREAT | O_APPEND | fresh));
    LogInfo("starting tutti-blockd");
    return Process::StartDetached({.argv = {program, "--control", socket_},
                                   .stdout_fd = log.get(),
                                   .stderr_fd = log.get(),
                                   .identity_file = identity_});
  }

  Status AwaitSocket(const Process& process) const {
    const auto deadline = std::chrono::steady_clock::now() + kLongestStart;
    while (!ConnectUnix(socket_).ok()) {
      if (process.WaitForExit(2ms)) return Unavailable("tutti-blockd has ended; see {}", log_.native());
      if (std::chrono::steady_clock::now() < deadline) continue;
      RETURN_IF_ERROR(process.Stop(0s));
      return Unavailable("tutti-blockd did not start to listen; see {}", log_.native());
    }
    return OkStatus();
  }

  Status Stop(const Process& process) {
    watch_.Cancel();
    LogIfError(client_.Apply({}).status(), "closing the last block device");
    return process.Stop(10s);
  }

  // The answer itself is never read: that there is one, or that the socket has closed, is the news.
  Status Watch(uint64_t revision, std::function<void()> on_change) {
    ASSIGN_OR_RETURN(const Fd socket, ConnectUnix(socket_));
    Request request;
    request.mutable_await_change()->set_revision(revision);
    request.mutable_await_change()->set_timeout_ms(kWatchMilliseconds);
    RETURN_IF_ERROR(WriteFrame(socket.get(), request));
    watch_ = loop_.WhenReadable(socket.get(), std::move(on_change));
    return OkStatus();
  }

  const Path folder_;
  const Path socket_ = folder_ / "control.sock";
  const Path identity_ = folder_ / "blockd.process";
  const Path log_ = folder_ / "blockd.log";
  const Client client_{socket_};
  EventLoop& loop_;
  std::mutex mutex_;  // Guards watch_, and the starting and stopping of the process.
  EventLoop::Handle watch_;
};

}  // namespace

std::unique_ptr<Supervisor> MakeProcessSupervisor(Path folder, EventLoop& loop) {
  return std::make_unique<ProcessSupervisor>(std::move(folder), loop);
}

}  // namespace tutti::blockd
