#include "drivers/blockd/client.h"

#include "base/unix_socket.h"
#include "drivers/blockd/frames.h"

namespace tutti::blockd {
namespace {

constexpr Duration kAnswerTimeout = 30s;

}  // namespace

StatusOr<State> Client::Apply(const Config& config) const {
  Request request;
  *request.mutable_apply() = config;
  return Call(request, kAnswerTimeout);
}

StatusOr<State> Client::GetState() const { return Call({}, kAnswerTimeout); }

StatusOr<State> Client::AwaitChange(uint64_t revision, Duration timeout) const {
  Request request;
  request.mutable_await_change()->set_revision(revision);
  request.mutable_await_change()->set_timeout_ms(
      static_cast<uint32_t>(std::chrono::ceil<std::chrono::milliseconds>(timeout).count()));
  return Call(request, timeout + kAnswerTimeout);
}

StatusOr<State> Client::Call(const Request& request, Duration timeout) const {
  const StatusOr<Fd> socket = ConnectUnix(control_socket_);
  if (!socket.ok()) return Unavailable("tutti-blockd is not running: {}", MessageOf(socket.status()));
  RETURN_IF_ERROR(SetSocketTimeout(socket->get(), timeout));
  RETURN_IF_ERROR(Annotate(WriteFrame(socket->get(), request), "calling tutti-blockd"));
  Reply reply;
  RETURN_IF_ERROR(Annotate(ReadFrame(socket->get(), reply), "waiting for tutti-blockd"));
  return std::move(*reply.mutable_state());
}

Status ToStatus(const Problem& problem) {
  return {static_cast<StatusCode>(problem.code()), problem.message()};
}

}  // namespace tutti::blockd
