#include "daemon/clock_hook.h"

#include <cstdlib>

#include "base/files.h"
#include "base/log.h"
#include "base/strings.h"

namespace tutti::daemon {
namespace {

class FileClock final : public Clock {
 public:
  explicit FileClock(Path file) : file_(std::move(file)) {}

  Time Now() const override {
    const std::optional<int64_t> seconds = ParseInt(Trim(ReadFile(file_).value_or("")));
    if (!seconds) Die("the file that TUTTI_CLOCK_FILE names does not hold a number of seconds");
    return FromUnixSeconds(*seconds);
  }

 private:
  const Path file_;
};

}  // namespace

std::unique_ptr<Clock> ClockFromEnvironment() {
  if (const char* const file = std::getenv("TUTTI_CLOCK_FILE")) return std::make_unique<FileClock>(file);
  return std::make_unique<SystemClock>();
}

}  // namespace tutti::daemon
