// A connection to the daemon, as serialised messages. This is the seam at which tests put a fake daemon.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/status.h"

namespace tutti::cli {

// Where a cloud is, and how to prove who we are there.
struct Target {
  // "unix:PATH", "HOST:PORT" with TLS, or "http://HOST:PORT" for a trusted listener.
  std::string endpoint;
  // The certificates to trust, as PEM. Blank means the system's.
  std::string authority;
  std::string token;
};

// One call, of any shape. One thread may read while another writes. Destruction cancels it.
class Stream {
 public:
  virtual ~Stream() = default;
  // These two return false once the call has ended.
  virtual bool Write(std::string message) = 0;
  virtual bool Read(std::string& message) = 0;
  virtual void EndWrites() = 0;
  // Thread-safe. Ends the call, and with it a Read or Write that waits.
  virtual void Cancel() = 0;
  // How the call ended. Call it once, after Read has returned false.
  virtual Status Finish() = 0;
};

class Channel {
 public:
  virtual ~Channel() = default;
  // `method` is "/package.Service/Method". An error here means that nothing was sent.
  virtual StatusOr<std::unique_ptr<Stream>> Open(const std::string& method,
                                                 std::optional<Duration> timeout) = 0;
};

// UNAVAILABLE, here and from a channel, means that another try may succeed.
using Dialer = std::function<StatusOr<std::unique_ptr<Channel>>(const Target&)>;

StatusOr<std::unique_ptr<Channel>> DialGrpc(const Target& target);

}  // namespace tutti::cli
