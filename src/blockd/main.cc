// tutti-blockd, the storage data path. docs/data-path.md describes it.
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <cerrno>
#include <csignal>

#include "base/log.h"
#include "base/unix_socket.h"
#include "base/version.h"
#include "blockd/control_server.h"

namespace tutti::blockd {
namespace {

constexpr std::string_view kUsage = R"(Usage: tutti-blockd --control SOCKET

Serves block devices over NBD and NVMe/TCP, as tuttid asks on SOCKET. tuttid starts it.
)";

void PrepareProcess() {
  // A core dump would hold the keys.
  const rlimit no_dumps{};
  setrlimit(RLIMIT_CORE, &no_dumps);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // A closed log and a limit on the size of files are errors to report, not reasons to die.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
}

// Returns only if it cannot start. A signal may end it at any moment, as it holds nothing back.
Status Serve(const Path& control_socket) {
  PrepareProcess();
  const StatusOr<Fd> lock = LockFile(control_socket.native() + ".lock");
  if (absl::IsUnavailable(lock.status())) {
    return AlreadyExists("another tutti-blockd serves {}", control_socket.native());
  }
  RETURN_IF_ERROR(lock);
  ASSIGN_OR_RETURN(const std::unique_ptr<Loop> loop, Loop::Make());
  Fd doorbell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!doorbell.valid()) return ErrnoError(errno, "making an eventfd");
  ASSIGN_OR_RETURN(Fd listener, ListenUnix(control_socket));
  ControlServer server(*loop, std::move(listener), std::move(doorbell));
  LogInfo("tutti-blockd {} listens on {}", Version(), control_socket.native());
  for (;;) loop->Turn();
}

}  // namespace
}  // namespace tutti::blockd

int main(int argc, char** argv) {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && arguments[0] == "--version") {
    fmt::print("tutti-blockd {}\n", tutti::Version());
    return 0;
  }
  if (arguments.size() != 2 || arguments[0] != "--control") {
    const bool asked = arguments.size() == 1 && arguments[0] == "--help";
    fmt::print(asked ? stdout : stderr, "{}", tutti::blockd::kUsage);
    return asked ? 0 : 2;
  }
  fmt::print(stderr, "tutti-blockd: {}\n", tutti::MessageOf(tutti::blockd::Serve(arguments[1])));
  return 1;
}
