// Calls the native API, and rides out a short absence of the daemon.
#pragma once

#include <functional>
#include <memory>

#include "cli/client/channel.h"
#include "cli/schema/schema.h"

namespace tutti::cli {

// How long to keep trying.
struct Patience {
  // For a daemon that has not answered yet: it may be starting, but more likely is not there.
  Duration at_first = 2s;
  // For one that went away in the middle of a command.
  Duration after_loss = 30s;
};

class Client {
 public:
  Client(Target target, Dialer dial, Patience patience)
      : target_(std::move(target)), dial_(std::move(dial)), patience_(patience) {}

  // A unary call. It fills in a blank request_id, and repeats the request only when that is safe: it has an
  // id, it only reads, or it was never sent.
  StatusOr<MessagePtr> Call(const Method& method, const pb::Message& request);

  template <class Reply>
  StatusOr<Reply> Call(std::string_view method, const pb::Message& request) {
    Reply reply;
    RETURN_IF_ERROR(CallInto(MethodNamed(method), request, reply));
    return reply;
  }

  // Calls a List method for page after page, until `limit` items are there or no page is left.
  StatusOr<std::vector<MessagePtr>> List(const Method& method, const pb::Message& request,
                                         size_t limit = SIZE_MAX);

  // Starts a streaming call with its first message.
  StatusOr<std::unique_ptr<Stream>> Open(const Method& method, const pb::Message& first);

  // Reads a server's stream into `reply`, message by message, until it ends or `on_reply` says false or
  // fails.
  Status Receive(const Method& method, const pb::Message& request, pb::Message& reply,
                 const std::function<StatusOr<bool>()>& on_reply);

  // Says whether to try again after `failure`, and if so pauses first.
  bool ShouldRetry(const Status& failure);

 private:
  Status CallInto(const Method& method, const pb::Message& request, pb::Message& reply);
  StatusOr<std::unique_ptr<Stream>> Start(const Method& method, const std::string& first,
                                          std::optional<Duration> timeout);
  Status Parse(const std::string& bytes, pb::Message& reply);
  Status Explain(const Status& failure) const;

  const Target target_;
  const Dialer dial_;
  const Patience patience_;
  std::unique_ptr<Channel> channel_;
  bool reached_ = false;
  std::optional<std::chrono::steady_clock::time_point> away_since_;
};

}  // namespace tutti::cli
