#include "api/transport/call.h"

namespace tutti::api {

Call::~Call() { End(Unavailable("the daemon dropped the call; try again"), std::nullopt); }

void Call::ReadInto(std::shared_ptr<Message> request, std::function<void(bool)> done) {
  if (ended()) return done(false);
  wire_->Read([self = shared_from_this(), request = std::move(request),
               done = std::move(done)](const std::optional<std::string>& bytes) {
    const bool parsed = bytes && request->ParseFromString(*bytes);
    if (bytes && !parsed) {
      self->Finish(
          InvalidArgument("the request is not a valid {}; text must be UTF-8", request->GetTypeName()));
    }
    done(parsed);
  });
}

void Call::Write(const Message& response, std::function<void(bool)> done) {
  if (std::unique_lock lock(mutex_); result_) {
    lock.unlock();
    return done(false);
  } else {
    writing_ = true;
  }
  wire_->Write(response.SerializeAsString(), [self = shared_from_this(), done = std::move(done)](bool sent) {
    std::unique_lock lock(self->mutex_);
    self->writing_ = false;
    const std::optional<Status> deferred = self->result_;
    lock.unlock();
    if (deferred) self->wire_->Finish(*deferred, std::move(self->last_));
    if (!sent) self->Finish(Cancelled("the client has gone"));
    done(sent && !deferred);
  });
}

void Call::End(const Status& status, std::optional<std::string> last) {
  std::unique_lock lock(mutex_);
  if (result_) return;
  result_ = status;
  const bool deferred = writing_;
  if (deferred) last_.swap(last);
  const auto listeners = std::exchange(on_end_, {});
  lock.unlock();
  // Listeners first, so that a refusal is in the audit log by the time the client hears of it.
  for (const auto& listener : listeners) listener(status);
  if (!deferred) wire_->Finish(status, std::move(last));
}

void Call::OnEnd(std::function<void(const Status&)> ended) {
  std::unique_lock lock(mutex_);
  if (!result_) return on_end_.push_back(std::move(ended));
  const Status result = *result_;
  lock.unlock();
  ended(result);
}

bool Call::ended() const {
  const std::lock_guard lock(mutex_);
  return result_.has_value();
}

}  // namespace tutti::api
