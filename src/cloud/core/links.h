// Links that carry their own permission: signed, expiring, and good for one purpose.
#pragma once

#include <mutex>
#include <string>

#include "base/clock.h"
#include "cloud/core/sealer.h"

namespace tutti::core {

// Thread-safe.
class Links {
 public:
  Links(const Sealer& sealer, const Clock& clock) : sealer_(sealer), clock_(clock) {}

  // "https://host:port", without a final slash; blank until the HTTP listener is up.
  std::string base_url() const;
  void set_base_url(std::string url);

  // A ticket that is safe in a URL. Its holder can read the payload, but not change it.
  std::string Sign(std::string_view purpose, std::string_view payload, Time expiry) const;
  // The payload, or PERMISSION_DENIED for a ticket that is forged, expired or for another purpose.
  StatusOr<std::string> Check(std::string_view purpose, std::string_view ticket) const;

 private:
  const Sealer& sealer_;
  const Clock& clock_;
  mutable std::mutex mutex_;  // Guards base_url_.
  std::string base_url_;
};

}  // namespace tutti::core
