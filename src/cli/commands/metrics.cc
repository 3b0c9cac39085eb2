// `top`, `metric list` and `metric history`.
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/frame/field_flags.h"
#include "cli/frame/session.h"
#include "cli/schema/format_value.h"
#include "cli/schema/messages.h"
#include "tutti/v1/monitoring.pb.h"

namespace tutti::cli {
namespace {

// Moves the cursor to the top, and erases what is below it.
constexpr std::string_view kRedrawScreen = "\x1b[H\x1b[J";

// Blank if the figure is absent.
std::string SizeCell(bool present, int64_t bytes) { return present ? FormatSize(bytes) : ""; }

Row RowOfLoad(const v1::Load& load) {
  return {load.project(),
          load.kind() + "/" + load.name(),
          load.has_cpu_percent() ? fmt::format("{:.1f}%", load.cpu_percent()) : "",
          load.has_memory_bytes()
              ? FormatSize(load.memory_used_bytes()) + " of " + FormatSize(load.memory_bytes())
              : "",
          SizeCell(load.has_read_bytes_per_second(), load.read_bytes_per_second()),
          SizeCell(load.has_written_bytes_per_second(), load.written_bytes_per_second()),
          SizeCell(load.has_received_bytes_per_second(), load.received_bytes_per_second()),
          SizeCell(load.has_sent_bytes_per_second(), load.sent_bytes_per_second())};
}

// The busiest first, and at most `most`.
std::string LoadsAsTable(const std::vector<MessagePtr>& listed, bool with_project, size_t most) {
  std::vector<v1::Load> loads;
  loads.reserve(listed.size());
  for (const MessagePtr& load : listed) loads.push_back(As<v1::Load>(*load));
  std::ranges::stable_sort(loads, std::greater(), &v1::Load::cpu_percent);
  std::vector<Row> rows = {
      {"PROJECT", "MACHINE", "CPU", "MEMORY", "READ/S", "WRITTEN/S", "RECEIVED/S", "SENT/S"}};
  for (size_t i = 0; i < std::min(loads.size(), most); ++i) rows.push_back(RowOfLoad(loads[i]));
  for (Row& row : rows) row.erase(row.begin(), row.begin() + (with_project ? 0 : 1));
  return FormatTable(rows);
}

size_t MachinesThatFitTheScreen() {
  constexpr int kOtherLines = 4;
  winsize size{};
  const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > kOtherLines;
  return known ? size.ws_row - kOtherLines : SIZE_MAX;
}

Status RunTop(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Duration interval,
                   Annotate(ParseDuration(arguments.Value("interval", "2s")), "--interval"));
  if (interval < 100ms) return InvalidArgument("--interval must be at least 100ms");
  v1::ListLoadsRequest request;
  request.set_all_projects(arguments.IsOn("all-projects"));
  if (!request.all_projects()) request.set_project(session.project());
  Printer& printer = session.printer();
  const bool live = printer.for_people() && !arguments.IsOn("once") && isatty(STDOUT_FILENO) == 1;
  while (true) {
    ASSIGN_OR_RETURN(const auto loads, session.client().List(MethodNamed("ListLoads"), request));
    if (!printer.for_people()) return printer.List(*v1::Load::descriptor(), loads);
    if (!live) return printer.Text(LoadsAsTable(loads, request.all_projects(), SIZE_MAX));
    RETURN_IF_ERROR(printer.Text(
        fmt::format("{}{}, {} running. Ctrl-C ends.\n\n{}", kRedrawScreen, FormatTime(SystemClock().Now()),
                    loads.size(), LoadsAsTable(loads, request.all_projects(), MachinesThatFitTheScreen()))));
    std::this_thread::sleep_for(interval);
  }
}

Status RunMetricList(Session& session, const Arguments& /*arguments*/) {
  ASSIGN_OR_RETURN(const auto metrics,
                   session.client().List(MethodNamed("ListMetrics"), v1::ListMetricsRequest()));
  if (!session.printer().for_people()) return session.printer().List(*v1::Metric::descriptor(), metrics);
  std::vector<Row> rows = {{"NAME", "UNIT", "TYPE", "MACHINES", "MEANING"}};
  for (const MessagePtr& listed : metrics) {
    const auto metric = As<v1::Metric>(*listed);
    rows.push_back({metric.name(), metric.unit(), metric.counter() ? "counter" : "gauge",
                    metric.servers_only() ? "servers" : "all", metric.description()});
  }
  return session.printer().Text(FormatTable(rows));
}

std::string FigureForPeople(double value, const std::string& unit) {
  if (unit == "percent") return fmt::format("{:.1f}%", value);
  if (unit.starts_with("bytes")) return FormatSize(std::llround(value)) + unit.substr(5);
  return fmt::format("{:.2f}", value);
}

std::string HistoryAsTable(const v1::MetricHistory& history) {
  std::vector<Row> rows = {{"METRIC", "DEVICE", "TIME", "MEAN", "MIN", "MAX"}};
  for (const v1::MetricHistory::Series& series : history.series()) {
    for (const v1::MetricHistory::Point& point : series.points()) {
      rows.push_back({series.metric(), series.device(), FormatPath(point, "time"),
                      FigureForPeople(point.mean(), series.unit()),
                      FigureForPeople(point.min(), series.unit()),
                      FigureForPeople(point.max(), series.unit())});
    }
  }
  return FormatTable(rows);
}

}  // namespace

Command TopCommand() {
  return {
      .summary =
          "Shows what the running machines use, the busiest first. At a terminal it keeps the table fresh.",
      .flags = {{"all-projects", "", "Show every project that you can see.", 'A'},
                {"interval", "DURATION", "The time between refreshes. Default: 2s."},
                {"once", "", "Print the table once, also at a terminal."}},
      .examples = {"tutti top --all-projects"},
      .run = RunTop};
}

Command MetricListCommand() {
  return {.summary = CommentOf(MethodNamed("ListMetrics")), .run = RunMetricList};
}

Command MetricHistoryCommand() {
  const Method& method = MethodNamed("GetMetricHistory");
  const FieldFlags flags = FieldFlags::ForRequest(*method.input_type());
  Command command{.summary = CommentOf(method),
                  .operands = {"NAME"},
                  .examples = {"tutti metric history web --metric net.sent_rate --span 1d --step 1h"}};
  flags.AddTo(command);
  command.run = [flags](Session& session, const Arguments& arguments) -> Status {
    auto request = session.Naming<v1::GetMetricHistoryRequest>(arguments.Operand(0));
    RETURN_IF_ERROR(flags.Fill(arguments, request));
    ASSIGN_OR_RETURN(const auto history,
                     session.client().Call<v1::MetricHistory>("GetMetricHistory", request));
    return session.printer().One(history, HistoryAsTable(history));
  };
  return command;
}

}  // namespace tutti::cli
