// Makes requests safe to retry: the first result is kept under the caller's request id.
#pragma once

#include "cloud/core/transaction.h"

namespace tutti::core {

// Runs `rule`, which returns a serialised response, unless this caller has had a success with this id in the
// last 24 hours; then it returns that response. A blank id always runs it.
StatusOr<std::string> RunOnce(Transaction& txn, std::string_view request_id, const Message& request,
                              const std::function<StatusOr<std::string>()>& rule);

// Drops the expired results in a batch of keys from `cursor` on. Returns where to go on, or blank at the end.
StatusOr<std::string> ExpireRequests(Transaction& txn, const std::string& cursor);

}  // namespace tutti::core
