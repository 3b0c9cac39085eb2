// Calls that answer once the host has caught up. Waiting holds no thread, and goes on if the client leaves,
// so that a request that fails is undone all the same.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "api/transport/call.h"
#include "base/event_loop.h"
#include "cloud/core/cloud.h"

namespace tutti::api::opi {

// Thread-safe.
class Waiters {
 public:
  // Gets the resource, or null once it has gone. Both run on the API's pool.
  using Condition = std::function<bool(const core::Resource*)>;
  using Then = std::function<void(const Status&)>;

  Waiters(core::Cloud& cloud, EventLoop& loop);

  // Calls `then` once `holds` is true of every key, or with DEADLINE_EXCEEDED and what is still awaited.
  void Await(std::shared_ptr<Call> call, std::vector<core::Key> keys, Condition holds, Then then);

  // Drops them all, once the API's pool has stopped.
  void Stop();

 private:
  struct Waiter;

  void Look(const std::shared_ptr<Waiter>& waiter, bool out_of_time);
  void PostLook(const std::shared_ptr<Waiter>& waiter, bool out_of_time);

  core::Cloud& cloud_;
  EventLoop& loop_;
  std::mutex mutex_;  // Guards waiting_.
  std::list<std::shared_ptr<Waiter>> waiting_;
  core::Changes::Subscription subscription_;
};

}  // namespace tutti::api::opi
