#include "cli/generic/results.h"

#include "cli/client/waiting.h"
#include "cli/schema/format_value.h"

namespace tutti::cli {

StatusOr<MessagePtr> AwaitReady(Session& session, const pb::Message& resource) {
  if (!session.waits()) return Clone(resource);
  ProgressLine progress = session.Progress();
  ASSIGN_OR_RETURN(MessagePtr settled, AwaitSettled(session.client(), resource, progress));
  RETURN_IF_ERROR(FailureOf(*settled));
  return settled;
}

StatusOr<MessagePtr> AwaitOutcome(Session& session, const pb::Message& reply) {
  const Standing standing(reply);
  return standing.SettledAt(standing.metadata.generation()) ? Clone(reply) : AwaitReady(session, reply);
}

Status PrintResource(Session& session, const pb::Message& resource) {
  if (!session.printer().for_people()) return session.printer().One(resource);
  std::vector<MessagePtr> rows;
  rows.push_back(Clone(resource));
  return session.printer().List(*resource.GetDescriptor(), rows);
}

Status ReportOutcome(Session& session, const pb::Message& request, const pb::Message& reply) {
  if (GetFlag(request, "validate_only")) {
    session.Note("The request is valid. Nothing was changed.");
    return session.printer().One(reply);
  }
  ASSIGN_OR_RETURN(const MessagePtr outcome, AwaitOutcome(session, reply));
  RETURN_IF_ERROR(PrintResource(session, *outcome));
  const std::string pending = FormatPath(*outcome, "status.pending_changes");
  if (!pending.empty())
    session.Note(fmt::format("Note: {} gets these at its next start: {}.", LabelOf(*outcome), pending));
  return OkStatus();
}

Status CombineErrors(const std::vector<Status>& errors) {
  if (errors.empty()) return OkStatus();
  std::vector<std::string> lines;
  lines.reserve(errors.size());
  for (const Status& error : errors) lines.push_back(MessageOf(error));
  return {errors.front().code(), Join(lines, "\n")};
}

}  // namespace tutti::cli
