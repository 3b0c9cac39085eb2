// The processes and threads that are running.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace tutti::guest {

// A process, or a thread other than a process's first. Its texts are valid UTF-8.
struct Task {
  int64_t pid = 0;
  int64_t ppid = 0;  // Of a thread: its process.
  bool is_thread = false;
  std::string command;
  std::string command_line;
  std::string state;
  std::string user;
  int64_t priority = 0;
  int64_t nice = 0;
  double cpu_seconds = 0;
  double cpu_percent = 0;  // Of one core.
  int64_t virtual_bytes = 0;
  int64_t resident_bytes = 0;
  int64_t shared_bytes = 0;
  double memory_percent = 0;
};

// What the file `stat` in a folder of /proc tells. Nothing if the task has ended meanwhile.
std::optional<Task> ReadStat(const Path& folder, int64_t pid);

// The names in /etc/passwd, by uid. Not through the C library, whose name services belong to the image and
// may not fit the agent's own.
std::map<int64_t, std::string> ParseUserNames(const std::string& text);

// Takes a quarter of a second, over which it measures the use of the processors.
std::vector<Task> ReadTasks();

}  // namespace tutti::guest
