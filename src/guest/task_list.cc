#include "guest/task_list.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <variant>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::guest {
namespace {

using Json = nlohmann::json;
using SortValue = std::variant<double, std::string>;

// Sizes, times and shares are texts in the document, but sort as the numbers that they stand for.
std::map<std::string, SortValue> SortValuesOf(const Task& task) {
  const auto number = [](int64_t value) { return static_cast<double>(value); };
  return {{"cmd", task.command},
          {"cmdline", task.command_line},
          {"state", task.state},
          {"user", task.user},
          {"time", task.cpu_seconds},
          {"cpu_usage", task.cpu_percent},
          {"mem_virt", number(task.virtual_bytes)},
          {"mem_res", number(task.resident_bytes)},
          {"mem_shr", number(task.shared_bytes)},
          {"mem_percent", task.memory_percent},
          {"pid", number(task.pid)},
          {"ppid", number(task.ppid)},
          {"priority", number(task.priority)},
          {"nice", number(task.nice)},
          {"gpm_target", 0.0}};
}

std::string Megabytes(int64_t bytes) { return fmt::format("{:.2f}MB", static_cast<double>(bytes) / kMiB); }

Json EntryOf(const Task& task) {
  const int64_t hundredths = std::llround(task.cpu_seconds * 100);
  Json entry;
  entry["cmd"] = task.command;
  entry["cmdline"] = task.command_line;
  entry["state"] = task.state;
  entry["user"] = task.user;
  entry["time"] = fmt::format("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100);
  entry["cpu_usage"] = fmt::format("{:.1f}%", task.cpu_percent);
  entry["mem_virt"] = Megabytes(task.virtual_bytes);
  entry["mem_res"] = Megabytes(task.resident_bytes);
  entry["mem_shr"] = Megabytes(task.shared_bytes);
  entry["mem_percent"] = fmt::format("{:.1f}%", task.memory_percent);
  entry["pid"] = task.pid;
  entry["ppid"] = task.ppid;
  entry["priority"] = task.priority;
  entry["nice"] = task.nice;
  entry["gpm_target"] = 0;  // Only a single-system-image kernel moves processes between nodes.
  entry["is_thread"] = task.is_thread;
  entry["children"] = nullptr;
  entry["threads"] = nullptr;
  return entry;
}

using TasksByParent = std::multimap<int64_t, const Task*>;

Json BranchOf(const Task& task, const TasksByParent& below) {  // NOLINT(misc-no-recursion)
  Json entry = EntryOf(task);
  const auto [first, end] = below.equal_range(task.pid);
  for (auto child = first; child != end; ++child) {
    entry[child->second->is_thread ? "threads" : "children"].push_back(BranchOf(*child->second, below));
  }
  return entry;
}

Json TreeOf(const std::vector<Task>& tasks) {
  std::set<int64_t> pids;
  TasksByParent below;
  for (const Task& task : tasks) {
    pids.insert(task.pid);
    below.emplace(task.ppid, &task);
  }
  Json roots = Json::array();
  for (const Task& task : tasks) {
    if (!pids.contains(task.ppid)) roots.push_back(BranchOf(task, below));
  }
  return roots;
}

StatusOr<Json> SortedListOf(const std::vector<Task>& tasks, const TaskListOptions& options) {
  const std::string key = ToLower(options.sort_by);
  if (const auto known = SortValuesOf({}); !known.contains(key)) {
    std::vector<std::string> keys;
    keys.reserve(known.size());
    for (const auto& [name, value] : known) keys.push_back(name);
    return InvalidArgument("sort_by {} is unknown; use one of {}", Quote(options.sort_by), Join(keys, ", "));
  }
  // The position breaks ties, by pid.
  std::vector<std::pair<SortValue, size_t>> order;
  order.reserve(tasks.size());
  for (size_t i = 0; i < tasks.size(); ++i) order.emplace_back(SortValuesOf(tasks[i]).at(key), i);
  std::sort(order.begin(), order.end());
  if (options.reverse) std::reverse(order.begin(), order.end());
  Json list = Json::array();
  for (const auto& [value, position] : order) list.push_back(EntryOf(tasks[position]));
  return list;
}

}  // namespace

StatusOr<std::string> FormatTaskList(std::vector<Task> tasks, const TaskListOptions& options) {
  const auto is_thread = [](const Task& task) { return task.is_thread; };
  const int64_t threads = std::count_if(tasks.begin(), tasks.end(), is_thread);
  Json document;
  document["total_tasks"] = std::ssize(tasks) - threads;
  document["total_threads"] = threads;
  if (options.hide_threads) std::erase_if(tasks, is_thread);
  std::sort(tasks.begin(), tasks.end(), [](const Task& a, const Task& b) { return a.pid < b.pid; });
  if (options.sort_by.empty()) {
    document["task_list"] = TreeOf(tasks);
  } else {
    ASSIGN_OR_RETURN(document["task_list"], SortedListOf(tasks, options));
  }
  return document.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tutti::guest
