#include "api/opi/waiters.h"

#include "base/units.h"

namespace tutti::api::opi {
namespace {

constexpr Duration kLongestAnswer = 60s;

}  // namespace

struct Waiters::Waiter {
  std::shared_ptr<Call> call;
  std::vector<core::Key> keys;
  Condition holds;
  Then then;
  EventLoop::Handle timer;
};

Waiters::Waiters(core::Cloud& cloud, EventLoop& loop)
    : cloud_(cloud),
      loop_(loop),
      subscription_(cloud.changes().Subscribe([this](const core::ChangeNotice& notice) {
        const std::lock_guard lock(mutex_);
        for (const std::shared_ptr<Waiter>& waiter : waiting_) {
          if (std::ranges::count(waiter->keys, notice.key) > 0) PostLook(waiter, false);
        }
      })) {}

void Waiters::Await(std::shared_ptr<Call> call, std::vector<core::Key> keys, Condition holds, Then then) {
  const auto waiter = std::make_shared<Waiter>(
      Waiter{std::move(call), std::move(keys), std::move(holds), std::move(then), {}});
  waiter->timer = loop_.After(kLongestAnswer, [this, weak = std::weak_ptr(waiter)] {
    if (const auto late = weak.lock()) PostLook(late, true);
  });
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(waiter);
  }
  Look(waiter, false);
}

void Waiters::Stop() {
  subscription_.reset();
  const std::lock_guard lock(mutex_);
  waiting_.clear();
}

void Waiters::PostLook(const std::shared_ptr<Waiter>& waiter, bool out_of_time) {
  waiter->call->Post([this, weak = std::weak_ptr(waiter), out_of_time] {
    if (const auto still = weak.lock()) Look(still, out_of_time);
  });
}

void Waiters::Look(const std::shared_ptr<Waiter>& waiter, bool out_of_time) {
  core::Reader reader(cloud_, waiter->call->caller());
  Status result;
  for (const core::Key& key : waiter->keys) {
    const StatusOr<std::optional<core::Resource>> loaded = reader.Load(key);
    result.Update(loaded.status());
    if (!loaded.ok()) break;
    const std::optional<core::Resource>& resource = *loaded;
    if (waiter->holds(resource ? &*resource : nullptr)) continue;
    if (!out_of_time) return;
    result.Update(DeadlineExceeded("the work on {} goes on after {}: {}", key.ToString(),
                                   FormatDuration(kLongestAnswer),
                                   resource ? resource->status().reason() : ""));
  }
  {
    const std::lock_guard lock(mutex_);
    if (waiting_.remove(waiter) == 0) return;
  }
  waiter->then(result);
}

}  // namespace tutti::api::opi
