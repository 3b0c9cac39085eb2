#include "live/storage/await.h"

#include <condition_variable>
#include <mutex>

namespace tutti::live {

StatusOr<bool> AwaitResource(core::Cloud& cloud, const core::Key& key, Duration timeout,
                             const std::function<StatusOr<bool>()>& condition) {
  std::mutex mutex;
  std::condition_variable wake;
  bool changed = false;
  const auto subscription = cloud.changes().Subscribe([&](const core::ChangeNotice& notice) {
    if (notice.key != key || notice.progress_only) return;
    const std::lock_guard lock(mutex);
    changed = true;
    wake.notify_one();
  });
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (true) {
    ASSIGN_OR_RETURN(const bool holds, condition());
    if (holds || std::chrono::steady_clock::now() >= deadline) return holds;
    std::unique_lock lock(mutex);
    if (!wake.wait_until(lock, deadline, [&] { return std::exchange(changed, false); })) return false;
  }
}

}  // namespace tutti::live
