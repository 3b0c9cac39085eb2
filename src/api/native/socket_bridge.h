// Copies bytes between a streaming call and a guest's socket. Neither side is read faster than the other
// takes it, and no thread waits for either.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "api/transport/call.h"
#include "base/event_loop.h"
#include "cloud/compute/guest_streams.h"

namespace tutti::api {

// Lives until the call has ended, which it does when the guest closes the socket.
class SocketBridge : public std::enable_shared_from_this<SocketBridge> {
 public:
  // Reads the data of the client's next message, or nothing after its last.
  using ReadData = std::function<void(Call&, std::function<void(std::optional<std::string>)>)>;

  struct Input {
    std::string first_data;
    ReadData read;
    // Whether the guest is told of the input's end. A serial port has no such thing.
    bool passes_end = false;
  };

  SocketBridge(EventLoop& loop, std::shared_ptr<Call> call,
               std::shared_ptr<compute::GuestConnection> connection, Input input)
      : loop_(loop), call_(std::move(call)), connection_(std::move(connection)), input_(std::move(input)) {}

  void Start();

 private:
  void SendToClient(std::string data);
  void ReadGuest();
  void SendToGuest(std::string data);
  void ReadClient();

  EventLoop& loop_;
  const std::shared_ptr<Call> call_;
  const std::shared_ptr<compute::GuestConnection> connection_;
  const Input input_;
};

// Serves a call whose requests have a field `data`, or ends it with the error.
template <class Request>
void BridgeToGuest(EventLoop& loop, const std::shared_ptr<Call>& call, const std::string& first_data,
                   const compute::GuestStreams::Opened& connection) {
  if (!connection.ok()) return call->Finish(connection.status());
  const auto read = [](Call& open_call, std::function<void(std::optional<std::string>)> done) {
    open_call.Read<Request>([done = std::move(done)](std::optional<Request> request) {
      done(request ? std::optional(std::move(*request->mutable_data())) : std::nullopt);
    });
  };
  const SocketBridge::Input input{first_data, read, !std::is_same_v<Request, v1::ConsoleVmRequest>};
  std::make_shared<SocketBridge>(loop, call, *connection, input)->Start();
}

}  // namespace tutti::api
