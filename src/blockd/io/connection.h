// A stream socket on the loop, as the base of a protocol's session.
//
// One receive takes in many messages, and one send carries all that a turn produced, straight from the
// senders' buffers. A connection owns itself: it is destroyed once it is closed, the kernel has let go of its
// buffers and nothing holds it. Whoever keeps a pointer to one must drop it in OnClosed.
#pragma once

#include <sys/socket.h>

#include <array>
#include <memory>
#include <vector>

#include "base/fd.h"
#include "blockd/io/bytes.h"
#include "blockd/io/loop.h"

namespace tutti::blockd {

// A message that waits to be sent. It and the bytes that it points to must stay until OnSent, or else for as
// long as the connection exists.
struct Outgoing {
  virtual ~Outgoing() = default;
  // Not called once the connection is closed.
  virtual void OnSent() {}

  std::array<Bytes, 3> parts;
  Outgoing* next = nullptr;
};

class Connection {
 public:
  template <class Session, class... Args>
  static Session& Open(Args&&... args) {
    auto session = std::make_shared<Session>(std::forward<Args>(args)...);
    Connection& connection = *session;
    connection.self_ = session;
    connection.Receive();
    return *session;
  }

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  // Drops what is unsent and unread. `why` is OK for an orderly end.
  void Close(const Status& why);
  bool closed() const { return closed_; }

 protected:
  // The most that OnInput can wait for.
  static constexpr size_t kInputBytes = size_t{192} << 10U;

  Connection(Loop& loop, Fd socket);

  // Handles the message at the start of `input` and returns its size, or 0 to be called again after more has
  // come or ResumeInput.
  virtual size_t OnInput(Bytes input) = 0;
  // The bytes that ReceivePayload asked for are in place.
  virtual void OnPayload() = 0;
  // Several messages have come at once.
  virtual void OnBurst() {}
  // Called once, from within Close.
  virtual void OnClosed(const Status& why) = 0;
  // The last call: the kernel uses no buffer of this connection any more.
  virtual void OnDrained() {}

  // For OnInput and OnPayload: the next bytes go to `into`, which must stay as an Outgoing does.
  void ReceivePayload(uint8_t* into, size_t size);
  void ResumeInput();

  void Send(Outgoing& message);
  // For handshakes and farewells.
  void SendCopy(Bytes bytes);
  bool sending() const { return !output_.empty(); }

  // Stops reading, and closes once nothing holds the connection and all is sent.
  void Finish(const Status& why);
  // Closes with `why` after `delay`, unless ClearDeadline comes first.
  void SetDeadline(Duration delay, const Status& why);
  void ClearDeadline() { deadline_.Stop(); }

  // Keeps the connection alive while a device works on one of its requests.
  void Hold();
  void Release();

  Loop& loop() const { return loop_; }
  int socket() const { return socket_.get(); }

 private:
  struct Copy final : Outgoing {
    explicit Copy(Pool<Copy>& owner) : pool(owner) {}
    void OnSent() override { pool.Give(*this); }

    Pool<Copy>& pool;
    std::vector<uint8_t> bytes;
  };

  void Receive();
  void OnReceived(int result);
  void DeliverInput();
  void Flush();
  void OnFlushed(int result);
  void Attend();

  Loop& loop_;
  Fd socket_;
  std::shared_ptr<Connection> self_;
  size_t holds_ = 0;
  bool closed_ = false;
  bool finishing_ = false;
  Status farewell_;
  Task attend_;
  Timer deadline_;

  Buffer input_;
  size_t input_begin_ = 0;
  size_t input_end_ = 0;
  bool input_resumed_ = false;
  std::optional<std::span<uint8_t>> payload_;  // What is still missing of it.
  enum class Receiving { kNothing, kInput, kPayload } receiving_ = Receiving::kNothing;
  OnResult on_received_;

  Fifo<Outgoing> output_;
  size_t sent_of_first_ = 0;
  bool flushing_ = false;
  std::vector<iovec> vectors_;
  msghdr message_{};
  OnResult on_flushed_;
  Pool<Copy> copies_;
};

}  // namespace tutti::blockd
