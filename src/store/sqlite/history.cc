#include "store/sqlite/history.h"

#include <algorithm>

namespace tutti::store {
namespace {

constexpr size_t kHistoryBytes = kMostTransactionBytes;

size_t BytesOf(const std::vector<Event>& events) {
  size_t bytes = 0;
  for (const Event& event : events)
    bytes += sizeof event + event.key.size() + (event.value ? event.value->size() : 0);
  return bytes;
}

}  // namespace

class History::Registration final : public Watch {
 public:
  Registration(History& history, std::list<Watcher>::iterator watcher)
      : history_(history), watcher_(watcher) {}
  ~Registration() override {
    const std::lock_guard lock(history_.mutex_);
    history_.watchers_.erase(watcher_);
  }

 private:
  History& history_;
  std::list<Watcher>::iterator watcher_;
};

void History::Watcher::Deliver(const std::vector<Event>& events) const {
  const auto wanted = [&](const Event& event) {
    return event.revision > after && event.key.starts_with(prefix);
  };
  if (std::ranges::all_of(events, wanted)) return callback(events);
  std::vector<Event> some;
  std::ranges::copy_if(events, std::back_inserter(some), wanted);
  if (!some.empty()) callback(some);
}

void History::Publish(std::vector<Event> events) {
  const std::lock_guard lock(mutex_);
  for (const Watcher& watcher : watchers_) watcher.Deliver(events);
  recent_bytes_ += BytesOf(events);
  recent_.push_back(std::move(events));
  for (; recent_bytes_ > kHistoryBytes; recent_.pop_front()) {
    recent_bytes_ -= BytesOf(recent_.front());
    forgotten_ = recent_.front().front().revision;
  }
}

StatusOr<std::unique_ptr<Watch>> History::StartWatch(std::string prefix, Revision after,
                                                     Store::WatchCallback callback) {
  const std::lock_guard lock(mutex_);
  if (after < forgotten_) return OutOfRange("the history before revision {} is no longer kept", forgotten_);
  const auto watcher = watchers_.insert(watchers_.end(), {std::move(prefix), after, std::move(callback)});
  for (const std::vector<Event>& events : recent_) watcher->Deliver(events);
  return std::make_unique<Registration>(*this, watcher);
}

}  // namespace tutti::store
