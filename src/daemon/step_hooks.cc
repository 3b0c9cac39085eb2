#include "daemon/step_hooks.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/files.h"
#include "base/log.h"

namespace tutti::daemon {

std::function<Status(const std::string&)> StepHookFromEnvironment() {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::string(value != nullptr ? value : "");
  };
  const std::string crash_at = variable("TUTTI_CRASH_AT");
  const std::string log = variable("TUTTI_STEP_LOG");
  if (crash_at.empty() && log.empty()) return nullptr;
  return [crash_at, log](const std::string& step) {
    if (!log.empty()) {
      const StatusOr<Fd> file = OpenFile(log, O_WRONLY | O_CREAT | O_APPEND);
      LogIfError(file.ok() ? WriteAll(file->get(), step + "\n") : file.status(), "logging a step");
    }
    if (step == crash_at) kill(getpid(), SIGKILL);
    return OkStatus();
  };
}

}  // namespace tutti::daemon
