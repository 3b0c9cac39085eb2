#pragma once

#include <deque>
#include <list>
#include <mutex>

#include "store/store.h"

namespace tutti::store {

// The watches of a store that one process has to itself, and the latest events, from which a watch can
// resume. Thread-safe; it must outlive its watches.
class History {
 public:
  explicit History(Revision current) : forgotten_(current) {}

  // The events of the next revision.
  void Publish(std::vector<Event> events);
  StatusOr<std::unique_ptr<Watch>> StartWatch(std::string prefix, Revision after,
                                              Store::WatchCallback callback);

 private:
  struct Watcher {
    void Deliver(const std::vector<Event>& events) const;

    std::string prefix;
    Revision after;
    Store::WatchCallback callback;
  };
  class Registration;

  std::mutex mutex_;  // Guards everything below, and is held while callbacks run.
  std::list<Watcher> watchers_;
  std::deque<std::vector<Event>> recent_;
  size_t recent_bytes_ = 0;
  Revision forgotten_;  // The last revision that is not in recent_.
};

}  // namespace tutti::store
