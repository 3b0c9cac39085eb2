#pragma once

#include "api/transport/method_table.h"

namespace tutti::api::hcc {

// An Async handler for `StatusOr<Response> body(core::Reader&, const Call&, const Request&)`, which may block
// for many seconds. It runs on `threads`, so that a silent node holds up no other kind of call.
template <class Body>
auto SlowQuery(core::Cloud& cloud, ThreadPool& threads, Body body) {
  return [&cloud, &threads, body](const std::shared_ptr<Call>& call, const auto& request) {
    constexpr size_t kLongestBacklog = 64;
    if (threads.backlog() >= kLongestBacklog) {
      call->Finish(Unavailable("too many calls are waiting for servers; try again"));
      return;
    }
    threads.Post([&cloud, body, call, request] {
      if (call->ended()) return;
      core::Reader reader(cloud, call->caller());
      call->Reply(body(reader, *call, request));
    });
  };
}

}  // namespace tutti::api::hcc
