// Strict parsing of JSON from strangers.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "base/status.h"

namespace tutti::rest {

inline constexpr size_t kMaxJsonDepth = 64;

// Takes UTF-8 or UTF-16, with or without a byte order mark. Refuses repeated keys and deep nesting. An
// error gives the line and column but none of the text, which may hold a password.
StatusOr<nlohmann::json> ParseJson(std::string_view bytes);

}  // namespace tutti::rest
