// `doctor`, `version` and `events`.
#include <algorithm>

#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/frame/field_flags.h"
#include "cli/frame/session.h"
#include "cli/schema/format_value.h"
#include "cli/schema/messages.h"
#include "cli/text/table.h"
#include "tutti/v1/system.pb.h"

namespace tutti::cli {
namespace {

Status RunDoctor(Session& session, const Arguments& /*arguments*/) {
  ASSIGN_OR_RETURN(const auto diagnosis,
                   session.client().Call<v1::Diagnosis>("Diagnose", v1::DiagnoseRequest()));
  std::vector<Row> rows = {{"RESULT", "CHECK", "FINDING"}};
  int problems = 0;
  for (const v1::Finding& finding : diagnosis.findings()) {
    rows.push_back({FormatPath(finding, "severity"), finding.subject(), finding.message()});
    if (!finding.cure().empty()) rows.push_back({" ", " ", "cure: " + finding.cure()});
    if (finding.severity() == v1::Finding::PROBLEM) ++problems;
  }
  const std::string verdict = diagnosis.healthy() ? "\nNothing is stuck, missing or leaked.\n" : "";
  RETURN_IF_ERROR(session.printer().One(diagnosis, FormatTable(rows) + verdict));
  if (diagnosis.healthy()) return OkStatus();
  return FailedPrecondition("found {} problem{}", problems, problems == 1 ? "" : "s");
}

Status RunVersion(Session& session, const Arguments& /*arguments*/) {
  Printer& printer = session.printer();
  if (printer.for_people()) RETURN_IF_ERROR(printer.Text(fmt::format("Client: {}\n", Version())));
  const auto info = session.client().Call<v1::ServerInfo>("GetServerInfo", v1::GetServerInfoRequest());
  if (info.ok()) {
    return printer.One(*info,
                       Printable(fmt::format("Daemon: {} on {}", info->version(), info->host())) + "\n");
  }
  if (!printer.for_people()) return info.status();
  session.Note("Daemon: unknown: " + MessageOf(info.status()));
  return OkStatus();
}

std::string EventsAsTable(const std::vector<MessagePtr>& events) {
  std::vector<Row> rows = {{"TIME", "ACTOR", "ACTION", "PROJECT", "RESOURCE", "DETAIL"}};
  // Oldest first, so that the newest end up next to the prompt.
  for (auto at = events.rbegin(); at != events.rend(); ++at) {
    const auto event = As<v1::Event>(**at);
    const std::string resource = event.kind().empty() ? event.method() : event.kind() + "/" + event.name();
    rows.push_back({FormatPath(event, "time"), event.actor(), event.action(), event.project(), resource,
                    event.detail()});
  }
  return FormatTable(rows);
}

}  // namespace

Command DoctorCommand() {
  return {
      .summary = CommentOf(MethodNamed("Diagnose")) + " Exits 0 only if nothing is stuck, missing or leaked.",
      .run = RunDoctor};
}

Command VersionCommand() {
  return {.summary = "Shows the release of this program and of the daemon.", .run = RunVersion};
}

Command EventsCommand() {
  const Method& method = MethodNamed("ListEvents");
  const FieldFlags flags = FieldFlags::ForRequest(*method.input_type());
  Command command{
      .summary = "Shows who changed what, and who was refused.",
      .flags = {{"limit", "NUMBER", "Show at most this many of the newest. Default: 100.", 'n'},
                {"name", "NAME", "Only events on resources of this name."}},
      .examples = {"tutti events --kind vm --name web", "tutti events --all-projects --max-age 1d"}};
  flags.AddTo(command);
  command.run = [flags, &method](Session& session, const Arguments& arguments) -> Status {
    const int64_t limit = ParseInt(arguments.Value("limit", "100")).value_or(0);
    if (limit < 1) return InvalidArgument("--limit must be a whole number above zero");
    auto request = session.Naming<v1::ListEventsRequest>(arguments.Value("name"));
    request.set_page_size(static_cast<int32_t>(std::min<int64_t>(limit, 1000)));
    RETURN_IF_ERROR(flags.Fill(arguments, request));
    if (request.all_projects()) request.clear_project();
    ASSIGN_OR_RETURN(const std::vector<MessagePtr> events, session.client().List(method, request, limit));
    if (session.printer().for_people()) return session.printer().Text(EventsAsTable(events));
    return session.printer().List(*v1::Event::descriptor(), events);
  };
  return command;
}

}  // namespace tutti::cli
