// The program's log, on standard error. Secrets never go here.
#pragma once

#include <fmt/format.h>

#include <string_view>

#include "base/status.h"

namespace tutti {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// Takes "debug", "info", "warning" or "error".
Status SetLogLevel(std::string_view name);

// Writes one line; control characters in it are escaped, so that a user's text cannot forge another.
void WriteLog(LogLevel level, std::string_view line);

template <LogLevel kLevel>
struct Logger {
  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    WriteLog(kLevel, fmt::format(format, std::forward<Args>(args)...));
  }
};

inline constexpr Logger<LogLevel::kDebug> LogDebug;
inline constexpr Logger<LogLevel::kInfo> LogInfo;
inline constexpr Logger<LogLevel::kWarning> LogWarning;
inline constexpr Logger<LogLevel::kError> LogError;

// For a failure that nobody can be told of. Does nothing if `status` is OK.
void LogIfError(const Status& status, std::string_view doing);

// Ends the program on a broken invariant of our own; never for bad input or a failing host.
[[noreturn]] void Die(std::string_view reason);

}  // namespace tutti
