// One NBD client: the handshake, then its requests, many at a time and answered as they end.
//
// A request that is well formed but cannot be served gets an error. One after which the stream cannot be
// trusted closes the connection.
#pragma once

#include <functional>

#include "blockd/devices/device.h"
#include "blockd/io/connection.h"
#include "blockd/nbd/handshake.h"
#include "blockd/nbd/protocol.h"

namespace tutti::blockd::nbd {

class Session final : public Connection {
 public:
  using ClosedCallback = std::function<void(Session& session, const Status& why)>;

  Session(Loop& loop, Fd socket, std::shared_ptr<Window> window, ClosedCallback on_closed);

 private:
  // A request from its header to the end of its reply.
  struct Exchange final : IoRequest, Outgoing {
    explicit Exchange(Session& owner) : session(owner) {}
    void OnDone(int error) override;
    void OnSent() override;
    void SendReply(Bytes header, Bytes data = {});

    Session& session;
    uint64_t cookie = 0;
    bool understood = false;
    Buffer buffer;
    uint32_t buffer_bytes = 0;
    std::array<uint8_t, kLongestReplyBytes> reply{};
  };

  size_t OnInput(Bytes input) override;
  void OnPayload() override;
  // NVMe/TCP does without this: its hosts gather commands themselves, and a nap there only slows them.
  void OnBurst() override { loop().NoteBurst(); }
  void OnClosed(const Status& why) override { on_closed_(*this, why); }

  size_t Negotiate(Bytes input);
  void Begin(const uint8_t* header);
  void Run(Exchange& exchange);

  std::shared_ptr<Window> window_;
  ClosedCallback on_closed_;
  Handshake handshake_;
  Pool<Exchange> exchanges_;
  Exchange* awaiting_data_ = nullptr;
  size_t buffered_bytes_ = 0;
  bool throttled_ = false;
};

}  // namespace tutti::blockd::nbd
