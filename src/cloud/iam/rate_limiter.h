// Limits how often each key (an address, an account) may do something. Thread-safe, and in memory only.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "base/status.h"

namespace tutti::iam {

// A key has `burst` attempts, and regains one every `interval`.
class RateLimiter {
 public:
  // `what` completes "too many ...", as in "failed logins".
  RateLimiter(const Clock& clock, std::string what, int burst, Duration interval)
      : clock_(clock), what_(std::move(what)), burst_(burst), interval_(interval) {}

  // Uses up an attempt, or fails with RESOURCE_EXHAUSTED and the time to wait. Charging beforehand keeps
  // parallel attempts within the limit too.
  Status Take(const std::string& key);

  // Returns an attempt that should not count after all.
  void GiveBack(const std::string& key);

 private:
  void ForgetRested(Time now);

  const Clock& clock_;
  const std::string what_;
  const int burst_;
  const Duration interval_;
  std::mutex mutex_;  // Guards everything below.
  // When each key will have all its attempts again.
  std::unordered_map<std::string, Time> rested_at_;
  size_t next_sweep_size_ = 0;
};

// The key for a caller's address. One IPv6 host can use a whole /64, so that counts as one.
std::string AddressKey(const std::string& peer);

}  // namespace tutti::iam
