#include "guest/tasks.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <thread>

#include "base/units.h"
#include "drivers/procfs/kernel_files.h"

namespace tutti::guest {
namespace {

constexpr auto kMeasuringTime = 250ms;
constexpr size_t kLongestCommandLine = 4096;

// Positions in a stat file, counted from the word after the command.
enum StatWord : size_t {
  kState = 0,
  kParent = 1,
  kUserTicks = 11,
  kSystemTicks = 12,
  kPriority = 15,
  kNice = 16
};

// Each process, followed by its threads.
std::vector<Task> ReadStats() {
  std::vector<Task> tasks;
  for (const std::string& name : NamesIn("/proc")) {
    const std::optional<int64_t> pid = ParseInt(name);
    const Path folder = Path("/proc") / name;
    std::optional<Task> process = pid ? ReadStat(folder, *pid) : std::nullopt;
    if (!process) continue;
    tasks.push_back(*std::move(process));
    for (const std::string& id : NamesIn(folder / "task")) {
      std::optional<Task> thread =
          id == name ? std::nullopt : ReadStat(folder / "task" / id, ParseInt(id).value_or(0));
      if (!thread) continue;
      thread->is_thread = true;
      thread->ppid = *pid;
      tasks.push_back(*std::move(thread));
    }
  }
  return tasks;
}

void AddDetails(Task& task, const std::map<int64_t, std::string>& users, int64_t memory_bytes) {
  const Path folder = Path("/proc") / std::to_string(task.pid);
  auto status = ReadTable(folder / "status");
  const int64_t uid = NumberAt(status["Uid"], 2);  // The effective one.
  task.user = users.contains(uid) ? users.at(uid) : std::to_string(uid);
  task.virtual_bytes = NumberAt(status["VmSize"], 1) * kKiB;
  task.resident_bytes = NumberAt(status["VmRSS"], 1) * kKiB;
  task.shared_bytes = (NumberAt(status["RssFile"], 1) + NumberAt(status["RssShmem"], 1)) * kKiB;
  task.memory_percent = 100.0 * static_cast<double>(task.resident_bytes) / static_cast<double>(memory_bytes);
  std::string line = ReadFile(folder / "cmdline").value_or("");
  std::replace(line.begin(), line.end(), '\0', ' ');
  task.command_line = Abbreviate(Trim(line), kLongestCommandLine);
}

}  // namespace

std::optional<Task> ReadStat(const Path& folder, int64_t pid) {
  const std::string stat = ReadValue(folder / "stat");
  // The command is in brackets, and may itself hold brackets and spaces.
  const size_t open = stat.find('(');
  const size_t close = stat.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const std::vector<std::string> words = Words(stat.substr(close + 1));
  if (words.empty()) return std::nullopt;
  const int64_t ticks = NumberAt(words, kUserTicks) + NumberAt(words, kSystemTicks);
  return Task{.pid = pid,
              .ppid = NumberAt(words, kParent),
              .command = Printable(stat.substr(open + 1, close - open - 1)),
              .state = words[kState],
              .priority = NumberAt(words, kPriority),
              .nice = NumberAt(words, kNice),
              .cpu_seconds = static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK))};
}

std::map<int64_t, std::string> ParseUserNames(const std::string& text) {
  std::map<int64_t, std::string> names;
  for (const std::string& line : Split(text, '\n')) {
    const std::vector<std::string> fields = Split(line, ':');
    if (fields.size() > 2) names.emplace(NumberAt(fields, 2), Printable(fields[0]));
  }
  return names;
}

std::vector<Task> ReadTasks() {
  const auto start = std::chrono::steady_clock::now();
  std::map<int64_t, double> earlier;
  for (const Task& task : ReadStats()) earlier[task.pid] = task.cpu_seconds;
  std::this_thread::sleep_for(kMeasuringTime);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::vector<Task> tasks = ReadStats();

  const std::map<int64_t, std::string> users = ParseUserNames(ReadValue("/etc/passwd"));
  const int64_t memory_bytes =
      std::max<int64_t>(1, NumberAt(ReadTable("/proc/meminfo")["MemTotal"], 1) * kKiB);
  for (Task& task : tasks) {
    task.cpu_percent = 100 * std::max(0.0, task.cpu_seconds - earlier[task.pid]) / elapsed.count();
    AddDetails(task, users, memory_bytes);
  }
  return tasks;
}

}  // namespace tutti::guest
