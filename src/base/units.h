// Sizes and durations as people type and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"

namespace tutti {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;
inline constexpr int64_t kTiB = 1024 * kGiB;

// "10G" and "10GiB" are binary, "10GB" is decimal, a bare number is bytes. Takes "1.5G" and any case.
StatusOr<int64_t> ParseSize(std::string_view text);

// "512 MiB", "1.5 GiB".
std::string FormatSize(int64_t bytes);

// "500ms", "90s", "1h30m", "7d". A bare number is seconds.
StatusOr<Duration> ParseDuration(std::string_view text);

// The two largest units: "45s", "1h30m", "3d4h".
std::string FormatDuration(Duration duration);

}  // namespace tutti
