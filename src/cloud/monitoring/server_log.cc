#include "cloud/monitoring/server_log.h"

#include <algorithm>
#include <cctype>

#include "base/strings.h"
#include "cloud/monitoring/alarms.h"

namespace tutti::monitoring {
namespace {

constexpr size_t kLongestEventText = 1000;
constexpr int kLinesAtOnce = 200;
constexpr Duration kTimePerLine = 10s;
constexpr std::string_view kTokenStart = "tutti_";
// Shorter words that start so are names, such as "tutti_guest".
constexpr size_t kShortestToken = 30;

bool IsTokenLetter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

std::string WithoutTokens(std::string_view text) {
  std::string kept;
  for (size_t at = text.find(kTokenStart); at != std::string_view::npos; at = text.find(kTokenStart)) {
    const size_t end = std::find_if_not(text.begin() + at, text.end(), IsTokenLetter) - text.begin();
    const bool token = end - at >= kShortestToken;
    kept.append(text.substr(0, token ? at : end)).append(token ? "(token)" : "");
    text.remove_prefix(end);
  }
  return kept.append(text);
}

}  // namespace

std::string EventText(std::initializer_list<std::string_view> parts) {
  std::vector<std::string> kept;
  for (const std::string_view part : parts) {
    if (!Trim(part).empty()) kept.push_back(WithoutTokens(Trim(part)));
  }
  return Abbreviate(Join(kept, ": "), kLongestEventText);
}

ServerLog::ServerLog(const Clock& clock)
    : lines_(clock, "log entries for this server", kLinesAtOnce, kTimePerLine) {}

Status ServerLog::AddAction(core::Transaction& txn, const core::Key& server, std::string_view action,
                            std::string_view result, std::string_view error) {
  RETURN_IF_ERROR(Admit(txn, server));
  txn.Audit(server, "action", EventText({action, result, error}));
  return OkStatus();
}

Status ServerLog::AddAlarm(core::Transaction& txn, const core::Key& server, std::string_view reason,
                           std::string_view detail) {
  RETURN_IF_ERROR(Admit(txn, server));
  txn.Audit(server, kFiredAction, EventText({reason, detail}));
  return OkStatus();
}

Status ServerLog::Raise(core::Transaction& txn, const core::Key& server, std::string_view reason,
                        std::string_view detail) {
  RETURN_IF_ERROR(Admit(txn, server));
  return RaiseAlarm(txn, server, EventText({reason}), EventText({detail}));
}

Status ServerLog::Clear(core::Transaction& txn, const core::Key& server, std::string_view reason) {
  RETURN_IF_ERROR(Admit(txn, server));
  return ClearAlarm(txn, server, EventText({reason}));
}

Status ServerLog::Admit(core::Transaction& txn, const core::Key& server) {
  ASSIGN_OR_RETURN(const core::Resource found, txn.GetAny(server, v1::EDITOR));
  return lines_.Take(found.metadata().uid());
}

}  // namespace tutti::monitoring
