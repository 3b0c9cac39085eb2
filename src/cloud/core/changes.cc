#include "cloud/core/changes.h"

#include "base/clock.h"

namespace tutti::core {

Changes::Subscription Changes::Subscribe(Listener listener) {
  std::shared_ptr<char> subscription(new char, [this](const char* id) {
    Listener dropped;  // Destroyed after the lock is released, as it may own another subscription.
    const std::lock_guard lock(listeners_mutex_);
    dropped = std::move(listeners_.extract(id).mapped());
    delete id;
  });
  const std::lock_guard lock(listeners_mutex_);
  listeners_[subscription.get()] = std::move(listener);
  return subscription;
}

void Changes::Publish(const ChangeNotice& notice) {
  const std::lock_guard lock(listeners_mutex_);
  for (const auto& [id, listener] : listeners_) listener(notice);
}

void Changes::SetProgress(const Key& key, std::string_view stage, int64_t done_bytes, int64_t total_bytes) {
  constexpr auto kPublishEvery = 200ms;
  {
    const std::lock_guard lock(progress_mutex_);
    Reported& reported = progress_[key];
    const auto now = std::chrono::steady_clock::now();
    const bool due = reported.progress.stage() != stage || now - reported.published >= kPublishEvery;
    reported.progress.set_stage(std::string(stage));
    reported.progress.set_done_bytes(done_bytes);
    reported.progress.set_total_bytes(total_bytes);
    if (!due) return;
    reported.published = now;
  }
  Publish({.key = key, .progress_only = true});
}

void Changes::ClearProgress(const Key& key) {
  const std::lock_guard lock(progress_mutex_);
  progress_.erase(key);
}

void Changes::AddProgress(Resource& resource) const {
  const std::lock_guard lock(progress_mutex_);
  const auto found = progress_.find(resource.key());
  if (found == progress_.end()) return;
  records::CommonStatus status = resource.status();
  if (!IsUnsteady(status.phase())) return;
  *status.mutable_operation()->mutable_progress() = found->second.progress;
  resource.set_status(status);
}

}  // namespace tutti::core
