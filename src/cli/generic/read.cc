// `get`, `list` and `watch`.
#include "cli/frame/field_flags.h"
#include "cli/frame/session.h"
#include "cli/generic/generic.h"
#include "cli/schema/format_value.h"
#include "cli/schema/messages.h"
#include "cli/schema/render.h"

namespace tutti::cli {
namespace {

FieldFlags SelectionFlags(const Noun& noun, const Method& method) {
  const bool global = KindOptions(*noun.kind).global();
  return FieldFlags::ForRequest(*method.input_type(),
                                global ? std::set<std::string>{"all_projects"} : std::set<std::string>{});
}

StatusOr<MessagePtr> SelectionRequest(const Noun& noun, const Method& method, const Session& session,
                                      const Arguments& arguments) {
  MessagePtr request = NewMessage(*method.input_type());
  RETURN_IF_ERROR(SelectionFlags(noun, method).Fill(arguments, *request));
  if (!KindOptions(*noun.kind).global() && !GetFlag(*request, "all_projects")) {
    SetText(*request, "project", session.project());
  }
  SetText(*request, "name", arguments.Operand(0));
  return request;
}

// A row for each event. What existed at the start is held back until all of it is there, to be aligned.
class EventTable {
 public:
  EventTable(const pb::Descriptor& kind, bool with_project) : columns_(kind, with_project) {
    columns_.AddReason();
    Hold("EVENT", columns_.Titles());
    layout_.Fit({"modified"});
  }

  // The lines that can be printed now.
  std::string Add(const pb::Message& event) {
    const std::string type = FormatPath(event, "type");
    if (type == "synced") {
      synced_ = true;
    } else {
      Hold(type, columns_.Cells(MessageAt(event, *ResourceField(*event.GetDescriptor()), 0)));
    }
    std::string lines;
    if (!synced_) return lines;
    for (const Row& row : std::exchange(held_, {})) lines += layout_.Line(row);
    return lines;
  }

 private:
  void Hold(const std::string& first_cell, Row row) {
    row.insert(row.begin(), first_cell);
    layout_.Fit(row);
    held_.push_back(std::move(row));
  }

  Columns columns_;
  TableLayout layout_;
  std::vector<Row> held_;
  bool synced_ = false;
};

Status PrintEvents(Session& session, const Noun& noun, const Method& method, const pb::Message& request) {
  Printer& printer = session.printer();
  EventTable table(*noun.kind, GetFlag(request, "all_projects"));
  const MessagePtr event = NewMessage(*method.output_type());
  while (true) {
    Status status = session.client().Receive(method, request, *event, [&]() -> StatusOr<bool> {
      RETURN_IF_ERROR(printer.for_people() ? printer.Text(table.Add(*event)) : printer.Streamed(*event));
      return true;
    });
    if (status.code() != StatusCode::kAborted && !session.client().ShouldRetry(status)) return status;
    session.Note("The watch was interrupted, and starts again with all that exists.");
  }
}

}  // namespace

Command GetCommand(const Noun& noun) {
  const Method& method = *noun.Find("get");
  Command command{.summary = CommentOf(method), .operands = {"NAME"}};
  command.run = [&](Session& session, const Arguments& arguments) -> Status {
    ASSIGN_OR_RETURN(const MessagePtr request, SelectionRequest(noun, method, session, arguments));
    ASSIGN_OR_RETURN(const MessagePtr resource, session.client().Call(method, *request));
    return session.printer().One(*resource);
  };
  return command;
}

Command ListCommand(const Noun& noun) {
  const Method& method = *noun.Find("list");
  Command command{.summary = CommentOf(method)};
  SelectionFlags(noun, method).AddTo(command);
  command.run = [&](Session& session, const Arguments& arguments) -> Status {
    ASSIGN_OR_RETURN(const MessagePtr request, SelectionRequest(noun, method, session, arguments));
    ASSIGN_OR_RETURN(const std::vector<MessagePtr> resources, session.client().List(method, *request));
    return session.printer().List(*noun.kind, resources, GetFlag(*request, "all_projects"));
  };
  return command;
}

Command WatchCommand(const Noun& noun) {
  const Method& method = *noun.Find("watch");
  Command command{.summary = CommentOf(method), .operands = {"[NAME]"}};
  SelectionFlags(noun, method).AddTo(command);
  command.run = [&](Session& session, const Arguments& arguments) -> Status {
    ASSIGN_OR_RETURN(const MessagePtr request, SelectionRequest(noun, method, session, arguments));
    return PrintEvents(session, noun, method, *request);
  };
  return command;
}

}  // namespace tutti::cli
