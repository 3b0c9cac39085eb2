// Lets a caller add lines about a server to the event log. They stay for as long as any event does, so their
// length and their rate are bounded, and whatever looks like a token is left out.
#pragma once

#include <string>

#include "cloud/core/transaction.h"
#include "cloud/iam/rate_limiter.h"

namespace tutti::monitoring {

// Thread-safe. Each call takes the role editor in the server's project.
class ServerLog {
 public:
  explicit ServerLog(const Clock& clock);

  // A step that was taken, as the event "action".
  Status AddAction(core::Transaction& txn, const core::Key& server, std::string_view action,
                   std::string_view result, std::string_view error);
  // An alarm that is only an event.
  Status AddAlarm(core::Transaction& txn, const core::Key& server, std::string_view reason,
                  std::string_view detail);
  // One that stands until it is cleared.
  Status Raise(core::Transaction& txn, const core::Key& server, std::string_view reason,
               std::string_view detail);
  Status Clear(core::Transaction& txn, const core::Key& server, std::string_view reason);

 private:
  Status Admit(core::Transaction& txn, const core::Key& server);

  iam::RateLimiter lines_;
};

// Joins the parts that are not blank, without tokens and cut to 1,000 bytes.
std::string EventText(std::initializer_list<std::string_view> parts);

}  // namespace tutti::monitoring
