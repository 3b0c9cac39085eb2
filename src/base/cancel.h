#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "base/clock.h"

namespace tutti {

// Tells long work to stop. Copies share one state; all methods are thread-safe.
class CancelToken {
 public:
  void Cancel() const {
    const std::lock_guard lock(state_->mutex);
    state_->cancelled = true;
    state_->changed.notify_all();
  }

  bool cancelled() const {
    const std::lock_guard lock(state_->mutex);
    return state_->cancelled;
  }

  // False if it was cancelled first.
  bool SleepFor(Duration duration) const {
    std::unique_lock lock(state_->mutex);
    return !state_->changed.wait_for(lock, duration, [&] { return state_->cancelled; });
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    bool cancelled = false;
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace tutti
