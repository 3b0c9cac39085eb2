#include "cli/client/waiting.h"
#include "cli/frame/field_flags.h"
#include "cli/generic/generic.h"
#include "cli/generic/resource_input.h"
#include "cli/generic/results.h"
#include "cli/schema/format_value.h"

namespace tutti::cli {

Command CreateCommand(const Noun& noun, const ResourceHook& hook) {
  const Method& method = *noun.Find("create");
  const FieldFlags resource_flags = FieldFlags::ForCreating(*noun.kind);
  const FieldFlags request_flags = FieldFlags::ForRequest(*method.input_type());
  Command command{.summary = CommentOf(method), .operands = {"[NAME]"}};
  resource_flags.AddTo(command);
  command.flags.push_back(FileFlag());
  request_flags.AddTo(command);

  command.run = [=, &method](Session& session, const Arguments& arguments) -> Status {
    const MessagePtr request = NewMessage(*method.input_type());
    pb::Message& resource = ResourceIn(*request);
    RETURN_IF_ERROR(ReadResource(session, arguments, resource));
    RETURN_IF_ERROR(resource_flags.Fill(arguments, resource));
    if (hook) RETURN_IF_ERROR(hook(arguments, resource));
    RETURN_IF_ERROR(request_flags.Fill(arguments, *request));
    ASSIGN_OR_RETURN(const MessagePtr reply, session.client().Call(method, *request));
    // What awaits an upload cannot become ready until this command has returned.
    if (FormatPath(resource, "spec.source.upload") == "yes" && !GetFlag(*request, "validate_only")) {
      session.Note(
          fmt::format("{} waits for its file; its `link` verb says where to send it.", LabelOf(*reply)));
      return PrintResource(session, *reply);
    }
    return ReportOutcome(session, *request, *reply);
  };
  return command;
}

}  // namespace tutti::cli
