#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace tutti::reconcile {

// A fetch holds a thread for as long as its server cares to take, so each project gets only a few at a time.
// Thread-safe.
class FetchTurns {
 public:
  static constexpr size_t kPerProject = 3;

  // The turn of that fetch, which lasts until its last copy has gone; null if it must wait.
  std::shared_ptr<void> Take(const std::string& project, const std::string& fetch) {
    const std::lock_guard lock(mutex_);
    std::erase_if(turns_, [](const auto& entry) { return entry.second.expired(); });
    if (std::shared_ptr<void> own = turns_[{project, fetch}].lock()) return own;
    size_t taken = 0;
    for (const auto& [key, turn] : turns_) taken += key.first == project && !turn.expired() ? 1 : 0;
    if (taken >= kPerProject) return nullptr;
    std::shared_ptr<void> turn = std::make_shared<bool>();
    turns_[{project, fetch}] = turn;
    return turn;
  }

 private:
  std::mutex mutex_;  // Guards turns_.
  std::map<std::pair<std::string, std::string>, std::weak_ptr<void>> turns_;
};

}  // namespace tutti::reconcile
