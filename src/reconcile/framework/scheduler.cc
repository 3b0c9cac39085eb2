#include "reconcile/framework/scheduler.h"

namespace tutti::reconcile {

void Scheduler::Wake(const core::Key& key, bool changed) {
  const std::lock_guard lock(mutex_);
  if (!running_) return;
  Slot& slot = slots_[key];
  slot.woken = true;
  slot.changed = slot.changed || changed;
  if (!std::exchange(slot.busy, true)) pool_.Post([this, key] { Serve(key); });
}

std::function<void()> Scheduler::Waker(const core::Key& key) {
  return [weak = weak_from_this(), key] {
    if (const std::shared_ptr<Scheduler> self = weak.lock()) self->Wake(key);
  };
}

void Scheduler::Serve(const core::Key& key) {
  std::unique_lock lock(mutex_);
  Slot& slot = slots_[key];
  slot.woken = false;
  const bool changed = std::exchange(slot.changed, false);
  EventLoop::Handle timer = std::move(slot.timer);
  lock.unlock();

  timer.Cancel();  // Not under the lock, which its callback takes.
  const std::optional<Duration> again = run_(key, changed, slot.memory);

  lock.lock();
  if (slot.woken || again == 0s) return pool_.Post([this, key] { Serve(key); });
  slot.busy = false;
  if (again) {
    slot.timer = loop_.After(*again, Waker(key));
  } else if (slot.memory.empty()) {
    slots_.erase(key);
  }
}

void Scheduler::Start() {
  const std::lock_guard lock(mutex_);
  running_ = true;
}

void Scheduler::Stop() {
  {
    const std::lock_guard lock(mutex_);
    running_ = false;
  }
  pool_.Stop();
  slots_.clear();
}

}  // namespace tutti::reconcile
