// Notices, with no polling, that a guest's process has ended or has something to report.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/event_loop.h"
#include "base/process.h"

namespace tutti::qemu {

// Looks through what a monitor sends, in pieces of any size, for events that the reconciler must act on.
class EventScanner {
 public:
  bool Wakes(std::string_view piece);

 private:
  std::string partial_line_;
};

class GuestWatcher : public std::enable_shared_from_this<GuestWatcher> {
 public:
  // `events` is a new connection to a QMP monitor. The watcher lives until it closes and the process ends.
  static std::shared_ptr<GuestWatcher> Start(EventLoop& loop, const Process& process, Fd events,
                                             std::function<void()> on_change);

  GuestWatcher(EventLoop& loop, Fd events, std::function<void()> on_change)
      : loop_(loop), events_(std::move(events)), on_change_(std::move(on_change)) {}

  // No call of `on_change` follows, and the monitor is free for another connection.
  void Stop();

 private:
  void AwaitEvents();
  void ReadEvents();
  void Notify();

  EventLoop& loop_;
  const Fd events_;
  EventScanner scanner_;  // Used on the loop only.
  std::mutex mutex_;      // Guards on_change_, and is held while it runs.
  std::function<void()> on_change_;
};

}  // namespace tutti::qemu
