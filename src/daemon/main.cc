#include "daemon/daemon.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a failed allocation throws.
  const tutti::Status status = tutti::daemon::RunDaemon(argc, argv);
  if (status.ok()) return 0;
  fmt::print(stderr, "tuttid: {}\n", tutti::MessageOf(status));
  return 1;
}
