#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/status.h"

namespace tutti {

// What the kernel has counted for a process, with all its threads.
struct ProcessUsage {
  char state = 0;  // Of its first thread, as `ps` shows it.
  double user_seconds = 0;
  double system_seconds = 0;
  double start_seconds = 0;  // After the machine's boot.
  int64_t threads = 0;
  int64_t resident_bytes = 0;
  int64_t resident_file_bytes = 0;  // The part that is files, such as its program.
};

StatusOr<ProcessUsage> ReadProcessUsage(pid_t pid);

}  // namespace tutti
