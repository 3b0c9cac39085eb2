// What a part of the daemon implements to serve raw HTTP: uploads, downloads, consoles and pages.
//
// A handler and the sinks and sources that it returns are plain blocking code. They run on the server's
// worker pool, one call at a time for each request, and may wait for the disk or the store. No thread is
// held while the server waits for the client, and the client is never served faster than they work.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "api/http/message.h"
#include "base/fd.h"
#include "base/status.h"

namespace tutti::http {

// Takes a request's body. One that is destroyed before Finish() saw a cut or stalled connection.
class BodySink {
 public:
  virtual ~BodySink() = default;
  // Takes the next piece. An error ends the upload and is sent to the client.
  virtual Status Write(std::string_view piece) = 0;
  // Called once the whole body has been written.
  virtual Response Finish() = 0;
};

// Gives a response's body from any offset.
class BodySource {
 public:
  virtual ~BodySource() = default;
  virtual uint64_t size() const = 0;
  // Fills all of `buffer`, which never reaches past size(). An error cuts the connection.
  virtual Status ReadAt(uint64_t offset, std::span<char> buffer) = 0;
};

// Accepts the request's body. Only now does a client that sent "Expect: 100-continue" start to send it.
struct Upload {
  std::unique_ptr<BodySink> sink;
};

// Sends a body of known size. The server answers HEAD, Range and If-Range (by the ETag in `headers`).
struct Download {
  Fields headers;
  std::unique_ptr<BodySource> source;
};

// Accepts a WebSocket and copies its binary messages to and from a connected socket until either ends.
struct WebSocketBridge {
  Fd socket;
};

using Reply = std::variant<Response, Upload, Download, WebSocketBridge>;

// An error is sent as ErrorResponse().
using Handler = std::function<StatusOr<Reply>(const Request&)>;

// A source that reads the whole of an open regular file.
StatusOr<std::unique_ptr<BodySource>> FileSource(Fd file);

// Serves PREFIX/NAME from DIRECTORY/NAME. It follows the directory's own symbolic links, as packaged
// web applications need, but no request can name a file outside it.
Handler StaticFiles(std::string prefix, std::string directory);

// The raw routes of the HTTP listener. Filled while the daemon is wired, and read-only afterwards.
// No token is checked on them: a handler checks its own signed link.
class Routes {
 public:
  // Serves `method` on every path that starts with `prefix`; the longest prefix wins. GET includes HEAD.
  void Add(std::string method, std::string prefix, Handler handler);

  // The handler for a request, or null.
  const Handler* Find(const Request& request) const;

 private:
  struct Route {
    std::string method;
    std::string prefix;
    Handler handler;
  };
  std::vector<Route> routes_;
};

}  // namespace tutti::http
