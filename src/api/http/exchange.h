// One request and its response, driven by callbacks. This is the server's own primitive: blocking
// handlers (handler.h) and REST are both built on it.
//
// Methods may be called from any thread. Callbacks run on the event loop and must not block. At most one
// Read and one BeginResponse or Write may be under way, and their buffers must outlive them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "api/http/message.h"
#include "base/fd.h"
#include "base/status.h"

namespace tutti::http {

using Done = std::function<void(Status)>;
using ReadDone = std::function<void(StatusOr<size_t>)>;

enum class ReadMode {
  kFill,  // Until the buffer is full or the body ends.
  kSome,  // Whatever comes next, however long that takes: for interactive streams.
};

class Exchange {
 public:
  virtual ~Exchange() = default;

  virtual const Request& request() const = 0;

  // Reads on in the request's body; 0 bytes mean that it has ended.
  virtual void Read(std::span<char> buffer, ReadMode mode, ReadDone done) = 0;

  // Calls `gone` if the client leaves before the response ends. Only for use once the body has been read;
  // the connection then serves no further request.
  virtual void OnDisconnect(std::function<void()> gone) = 0;

  // Each exchange ends in one of three ways. With a whole response:
  virtual void Respond(Response response) = 0;

  // With a response in pieces, of unknown length unless one is given:
  virtual void BeginResponse(int status, Fields headers, std::optional<uint64_t> length, Done done) = 0;
  virtual void Write(std::string_view piece, Done done) = 0;
  virtual void EndResponse() = 0;

  // Or as a WebSocket that is copied to and from `socket`:
  virtual void Bridge(Fd socket) = 0;

  // Cuts the connection, so that the client cannot mistake part of a response for the whole.
  virtual void Abort() = 0;
};

// Takes each request. It runs on the event loop.
using Dispatcher = std::function<void(std::shared_ptr<Exchange>)>;

}  // namespace tutti::http
