#pragma once

#include "api/transport/method_table.h"

namespace tutti::api {

// An Async handler for `StatusOr<Response> body(core::Reader&, const Call&, const Request&)`, which may block
// for many seconds; the Call may be left out. It runs on `threads`, so that a silent node or a long bill
// holds up no other kind of call.
template <class Body>
auto SlowQuery(core::Cloud& cloud, ThreadPool& threads, Body body) {
  return [&cloud, &threads, body](const std::shared_ptr<Call>& call, const auto& request) {
    constexpr size_t kLongestBacklog = 64;
    if (threads.backlog() >= kLongestBacklog) {
      call->Finish(Unavailable("too many slow calls are waiting; try again"));
      return;
    }
    threads.Post([&cloud, body, call, request] {
      if (call->ended()) return;
      core::Reader reader(cloud, call->caller());
      if constexpr (requires { body(reader, request); }) {
        call->Reply(body(reader, request));
      } else {
        call->Reply(body(reader, *call, request));
      }
    });
  };
}

}  // namespace tutti::api
