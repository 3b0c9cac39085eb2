// A client's TLS connection as a few asynchronous steps. It keeps Beast and Asio, which are slow to
// compile, out of the files that hold the server's logic.
//
// Everything here runs on the event loop. A step that outlasts the server's timeout closes the connection
// and fails. Each callback must keep the wire alive.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "api/http/exchange.h"

namespace tutti::http {

struct RequestHead {
  Request request;
  bool keep_alive = false;
  bool takes_chunks = false;  // False for HTTP/1.0.
};

class Wire {
 public:
  virtual ~Wire() = default;

  virtual void Handshake(Done done) = 0;

  // INVALID_ARGUMENT means a malformed head, to which an answer can still be written.
  virtual void ReadHead(std::function<void(StatusOr<RequestHead>)> done) = 0;
  virtual void ReadBody(std::span<char> buffer, ReadMode mode, ReadDone done) = 0;
  virtual bool body_ended() const = 0;

  virtual void Write(std::string_view bytes, Done done) = 0;

  // Discards what the client sends and calls `done` when it hangs up. It has no timeout.
  virtual void AwaitHangup(Done done) = 0;

  // Sends no more, and discards input for a moment: closing at once would reset the connection and
  // could destroy a response that the client has not read yet.
  virtual void Linger(Done done) = 0;

  // Answers `request` as a WebSocket and copies between it and `socket` until either ends.
  virtual void Bridge(const Request& request, Fd socket, Done done) = 0;

  // Fails all steps, present and future.
  virtual void Close() = 0;
};

}  // namespace tutti::http
