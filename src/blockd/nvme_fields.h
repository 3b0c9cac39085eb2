// Turns the control protocol's fields into NVMe's, and back.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "base/status.h"
#include "base/strings.h"
#include "blockd/nvme/commands.h"

namespace tutti::blockd {

inline Status CheckNqn(std::string_view what, const std::string& nqn) {
  if (nqn.empty() || nqn.size() > nvme::kMaxNqnBytes || nqn.find('\0') != std::string::npos) {
    return InvalidArgument("the {} NQN {} must have from 1 to {} bytes", what, Quote(nqn),
                           nvme::kMaxNqnBytes);
  }
  if (nqn == nvme::kDiscoveryNqn) return InvalidArgument("the {} NQN is that of discovery", what);
  return OkStatus();
}

// `value`, or `fallback` in place of 0.
inline StatusOr<uint32_t> NumberWithin(std::string_view what, uint32_t value, uint32_t least, uint32_t most,
                                       uint32_t fallback) {
  if (value == 0) return fallback;
  if (value < least || value > most) {
    return InvalidArgument("{} must be from {} to {}, not {}", what, least, most, value);
  }
  return value;
}

// Empty bytes and an id of zeros both stand for none.
template <size_t kSize>
Status ReadId(std::string_view what, const std::string& bytes, std::array<uint8_t, kSize>& id) {
  if (!bytes.empty() && bytes.size() != kSize) {
    return InvalidArgument("{} has {} bytes, not {}", what, kSize, bytes.size());
  }
  std::copy(bytes.begin(), bytes.end(), id.begin());
  return OkStatus();
}

template <size_t kSize>
std::string WriteId(const std::array<uint8_t, kSize>& id) {
  return id == std::array<uint8_t, kSize>{} ? std::string() : std::string(id.begin(), id.end());
}

inline constexpr uint32_t kMaxIoQueues = 128;
inline constexpr uint32_t kMaxQueueEntries = 1024;

}  // namespace tutti::blockd
