#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <cstdlib>

#include "base/strings.h"

namespace tutti {
namespace {

constexpr std::array<std::pair<std::string_view, spdlog::level::level_enum>, 4> kLogLevels = {{
    {"debug", spdlog::level::debug},
    {"info", spdlog::level::info},
    {"warning", spdlog::level::warn},
    {"error", spdlog::level::err},
}};

spdlog::logger& TheLogger() {
  // Never destroyed: threads may log while the program exits.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("tutti", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

}  // namespace

Status SetLogLevel(std::string_view name) {
  for (const auto& [known, level] : kLogLevels) {
    if (name != known) continue;
    TheLogger().set_level(level);
    return OkStatus();
  }
  return InvalidArgument("{} is not a log level; use debug, info, warning or error", Quote(name));
}

void WriteLog(LogLevel level, std::string_view line) {
  const auto native = kLogLevels[static_cast<size_t>(level)].second;
  if (TheLogger().should_log(native)) TheLogger().log(native, spdlog::string_view_t(Printable(line)));
}

void LogIfError(const Status& status, std::string_view doing) {
  if (!status.ok()) LogWarning("{}: {}", doing, MessageOf(status));
}

void Die(std::string_view reason) {
  LogError("fatal: {}", reason);
  std::abort();
}

}  // namespace tutti
