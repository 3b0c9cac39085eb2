#include "base/process_usage.h"

#include <unistd.h>

#include "base/files.h"
#include "base/strings.h"
#include "base/units.h"

namespace tutti {

StatusOr<ProcessUsage> ReadProcessUsage(pid_t pid) {
  ASSIGN_OR_RETURN(const std::string stat, ReadFile(fmt::format("/proc/{}/stat", pid)));
  ASSIGN_OR_RETURN(const std::string status, ReadFile(fmt::format("/proc/{}/status", pid)));
  // Fields are numbered as in proc(5). The second is the name, which may hold anything.
  constexpr size_t kState = 3;
  constexpr size_t kUserTime = 14;
  constexpr size_t kSystemTime = 15;
  constexpr size_t kThreads = 20;
  constexpr size_t kStartTime = 22;
  const std::vector<std::string> fields = Words(std::string_view(stat).substr(stat.rfind(')') + 1));
  if (fields.size() <= kStartTime - kState) return Internal("/proc/{}/stat is too short", pid);
  const auto number = [&](size_t field) { return ParseInt(fields[field - kState]).value_or(0); };
  const auto seconds = [&](size_t field) {
    return static_cast<double>(number(field)) / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  const auto bytes = [&](std::string_view line) -> int64_t {
    const size_t at = status.find(line);
    const std::vector<std::string> words = Words(status.substr(std::min(at, status.size()), 40));
    return words.size() < 2 ? 0 : ParseInt(words[1]).value_or(0) * kKiB;
  };
  return ProcessUsage{.state = fields[0][0],
                      .user_seconds = seconds(kUserTime),
                      .system_seconds = seconds(kSystemTime),
                      .start_seconds = seconds(kStartTime),
                      .threads = number(kThreads),
                      .resident_bytes = bytes("\nVmRSS:"),
                      .resident_file_bytes = bytes("\nRssFile:")};
}

}  // namespace tutti
