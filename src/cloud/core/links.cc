#include "cloud/core/links.h"

#include "base/crypto.h"
#include "base/strings.h"

namespace tutti::core {

std::string Links::base_url() const {
  const std::lock_guard lock(mutex_);
  return base_url_;
}

void Links::set_base_url(std::string url) {
  const std::lock_guard lock(mutex_);
  base_url_ = std::move(url);
}

// PAYLOAD.EXPIRY.SIGNATURE
std::string Links::Sign(std::string_view purpose, std::string_view payload, Time expiry) const {
  const std::string claim =
      fmt::format("{}.{}", Base64Encode(payload, Base64::kUrlSafe), ToUnixSeconds(expiry));
  return claim + "." +
         Base64Encode(sealer_.Sign(fmt::format("link {} {}", purpose, claim)), Base64::kUrlSafe);
}

StatusOr<std::string> Links::Check(std::string_view purpose, std::string_view ticket) const {
  std::vector<std::string> parts = Split(ticket, '.');
  parts.resize(2);
  const std::string payload = Base64Decode(parts[0], Base64::kUrlSafe).value_or("");
  constexpr int64_t kLastSecond = INT64_MAX / 1'000'000'000;
  const Time expiry = FromUnixSeconds(std::clamp<int64_t>(ParseInt(parts[1]).value_or(0), 0, kLastSecond));
  if (!SecretsEqual(ticket, Sign(purpose, payload, expiry))) {
    return PermissionDenied("this link is not valid; check that it was copied whole");
  }
  if (expiry <= clock_.Now())
    return PermissionDenied("this link expired at {}; ask for a new one", FormatTime(expiry));
  return payload;
}

}  // namespace tutti::core
