#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace tutti::cli {

// An endpoint as the user wrote it, taken apart.
struct DaemonAddress {
  enum Transport { kSocket, kTls, kPlaintext };

  // Takes "unix:PATH", "/PATH", "[https://]HOST[:PORT]" and, for a loopback address, "http://HOST:PORT".
  static StatusOr<DaemonAddress> Parse(std::string_view endpoint);

  // One spelling for all that mean the same.
  std::string ToString() const;

  Transport transport;
  // An absolute path, or "HOST:PORT".
  std::string place;
};

}  // namespace tutti::cli
