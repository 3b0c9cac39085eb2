#include "cloud/iam/rate_limiter.h"

#include <algorithm>

#include "base/address.h"
#include "base/units.h"

namespace tutti::iam {

Status RateLimiter::Take(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const Time now = clock_.Now();
  if (rested_at_.size() >= next_sweep_size_) ForgetRested(now);
  Time& rested_at = rested_at_[key];
  // The upper bound keeps a clock that was set back from locking anybody out.
  rested_at = std::clamp(rested_at, now, now + burst_ * interval_);
  const Duration wait = rested_at - now - (burst_ - 1) * interval_;
  if (wait > Duration::zero()) {
    return ResourceExhausted("too many {}; try again in {}", what_,
                             FormatDuration(std::chrono::ceil<std::chrono::seconds>(wait)));
  }
  rested_at += interval_;
  return OkStatus();
}

void RateLimiter::GiveBack(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = rested_at_.find(key); found != rested_at_.end()) found->second -= interval_;
}

void RateLimiter::ForgetRested(Time now) {
  std::erase_if(rested_at_, [now](const auto& entry) { return entry.second <= now; });
  next_sweep_size_ = 2 * rested_at_.size() + 1024;
}

std::string AddressKey(const std::string& peer) {
  const StatusOr<IpAddress> parsed = IpAddress::Parse(peer);
  if (!parsed.ok()) return peer;
  const IpAddress address = parsed->Unmapped();
  return Cidr(address, std::min(address.bits(), 64)).ToString();
}

}  // namespace tutti::iam
