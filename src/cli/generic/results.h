// What commands that change resources do with the daemon's reply.
#pragma once

#include "cli/frame/session.h"
#include "cli/schema/messages.h"

namespace tutti::cli {

// Waits, unless --no-wait, until a resource is steady, and returns it. FAILED_PRECONDITION if it has failed.
StatusOr<MessagePtr> AwaitReady(Session& session, const pb::Message& resource);

// The same for the reply to a change. One that starts no work, such as a new label, is not to blame for an
// earlier failure.
StatusOr<MessagePtr> AwaitOutcome(Session& session, const pb::Message& reply);

// Prints a resource as a table of one row, or whole for programs.
Status PrintResource(Session& session, const pb::Message& resource);

// AwaitOutcome, then PrintResource. For a request that was only checked, it says so instead of waiting.
Status ReportOutcome(Session& session, const pb::Message& request, const pb::Message& reply);

// Whether the daemon's answer to one row of a file would be its answer to all.
inline bool IsNoFaultOfRow(const Status& status) {
  return absl::IsPermissionDenied(status) || absl::IsUnauthenticated(status) || absl::IsUnavailable(status);
}

// One error with a line for each. OK if there are none.
Status CombineErrors(const std::vector<Status>& errors);

}  // namespace tutti::cli
