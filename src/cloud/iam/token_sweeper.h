// Removes the records of expired and revoked tokens. They are refused anyway; this keeps the store bounded
// and the lists true.
#pragma once

#include "base/thread_pool.h"
#include "cloud/core/cloud.h"

namespace tutti::iam {

// Sweeps an account whenever it changes, and all of them on request. Thread-safe.
class TokenSweeper {
 public:
  explicit TokenSweeper(core::Cloud& cloud);

  // Returns at once.
  void SweepAll();

 private:
  Status Sweep(const core::Key& account);
  Status SweepEveryAccount();

  core::Cloud& cloud_;
  ThreadPool thread_{"tokens", 1};
  core::Changes::Subscription subscription_;  // Last, so that it ends first.
};

}  // namespace tutti::iam
