// The fork and exec behind process.h.
#pragma once

#include "base/process.h"

namespace tutti {

enum class Lifetime {
  kBoundToThread,  // Our child, killed when the calling thread ends.
  kDetached,
};

struct Spawned {
  pid_t pid;
  Fd pidfd;
};

// Returns once the program runs, or with the step that kept it from running.
StatusOr<Spawned> Spawn(const Command& command, Lifetime lifetime);

// Invalid if there is no such process.
Fd OpenPidfd(pid_t pid);

}  // namespace tutti
