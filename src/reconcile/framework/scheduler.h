#pragma once

#include <map>
#include <mutex>

#include "base/event_loop.h"
#include "base/thread_pool.h"
#include "reconcile/framework/visit.h"

namespace tutti::reconcile {

// The per-resource queues: a resource has at most one pass running and one waiting, however often it is
// woken. One that is idle takes no memory here. Thread-safe.
class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  // `changed` says that the record has changed since its last pass. Returns when to come back.
  using RunPass = std::function<std::optional<Duration>(const core::Key&, bool changed, PassMemory&)>;

  Scheduler(EventLoop& loop, RunPass run) : loop_(loop), run_(std::move(run)), pool_("reconcile", 8) {}

  // Ignored unless started.
  void Wake(const core::Key& key, bool changed = false);
  // Wake, as a function that may outlive this object.
  std::function<void()> Waker(const core::Key& key);

  void Start();
  void Stop();

 private:
  struct Slot {
    bool busy = false;  // Queued or running.
    bool woken = false;
    bool changed = false;
    PassMemory memory;  // Belongs to the running pass.
    EventLoop::Handle timer;
  };

  void Serve(const core::Key& key);

  EventLoop& loop_;
  const RunPass run_;
  std::mutex mutex_;  // Guards the two below.
  bool running_ = false;
  std::map<core::Key, Slot> slots_;
  ThreadPool pool_;
};

}  // namespace tutti::reconcile
