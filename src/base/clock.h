// Wall-clock time behind an interface, so that tests can set it.
#pragma once

#include <atomic>
#include <chrono>
#include <string>

namespace tutti {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

class Clock {
 public:
  virtual ~Clock() = default;
  virtual Time Now() const = 0;
};

class SystemClock final : public Clock {
 public:
  Time Now() const override { return std::chrono::system_clock::now(); }
};

// The system's time, moved by an offset.
class AdjustableClock final : public Clock {
 public:
  Time Now() const override { return std::chrono::system_clock::now() + offset_.load(); }
  void Advance(Duration by) { offset_ = offset_.load() + by; }

 private:
  std::atomic<Duration> offset_{};
};

inline int64_t ToUnixSeconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

inline Time FromUnixSeconds(int64_t seconds) { return Time(std::chrono::seconds(seconds)); }

// "2026-01-31T12:00:00Z".
std::string FormatTime(Time time);

}  // namespace tutti
