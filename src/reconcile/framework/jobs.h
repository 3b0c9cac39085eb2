#pragma once

#include <map>
#include <mutex>

#include "base/thread_pool.h"
#include "reconcile/framework/reconciler.h"

namespace tutti::reconcile {

// The long work of all resources, on a pool of its own so that passes never wait behind it. Thread-safe.
class Jobs {
 public:
  Jobs(core::Changes& changes, std::function<void(const core::Key&)> wake);

  // See Pass::RunJob.
  std::optional<StatusOr<std::string>> Run(const core::Key& key, const std::string& name, Job job);
  // Cancels a resource's jobs and forgets their results. False while one has not ended; its end wakes it.
  bool Cancel(const core::Key& key);
  void Stop();

 private:
  struct Entry {
    CancelToken cancel;
    bool started = false;
    std::optional<StatusOr<std::string>> result;
  };

  void Execute(const core::Key& key, const std::shared_ptr<Entry>& entry, const Job& job);

  core::Changes& changes_;
  const std::function<void(const core::Key&)> wake_;
  std::mutex mutex_;  // Guards entries_ and each entry.
  std::map<core::Key, std::map<std::string, std::shared_ptr<Entry>>> entries_;
  ThreadPool pool_;
};

}  // namespace tutti::reconcile
