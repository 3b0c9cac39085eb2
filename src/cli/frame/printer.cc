#include "cli/frame/printer.h"

#include <algorithm>

#include "cli/schema/messages.h"
#include "cli/schema/render.h"

namespace tutti::cli {
namespace {

std::string TableOf(const pb::Descriptor& type, const std::vector<MessagePtr>& messages, bool with_project) {
  Columns columns(type, with_project);
  const auto failed = [](const MessagePtr& resource) { return Standing(*resource).phase == v1::FAILED; };
  if (NounOfKind(type) != nullptr && std::any_of(messages.begin(), messages.end(), failed))
    columns.AddReason();
  std::vector<Row> rows = {columns.Titles()};
  for (const MessagePtr& message : messages) rows.push_back(columns.Cells(*message));
  return FormatTable(rows);
}

std::string IndentLaterLines(std::string_view text) { return ReplaceAll(Trim(text), "\n", "\n  "); }

}  // namespace

StatusOr<Format> ParseFormat(std::string_view name) {
  if (name == "table") return Format::kTable;
  if (name == "json") return Format::kJson;
  if (name == "yaml") return Format::kYaml;
  return InvalidArgument("--output: {} is not one of table, json, yaml", Quote(name));
}

Status Printer::Text(std::string_view text) {
  out_ << text << std::flush;
  return out_.good() ? OkStatus() : ErrnoError(errno, "writing to standard output");
}

Status Printer::One(const pb::Message& message) {
  if (format_ == Format::kTable) return Text(Describe(message));
  if (format_ == Format::kYaml) return Text(ToYaml(message));
  ASSIGN_OR_RETURN(const std::string json, ToJson(message, /*indented=*/true));
  return Text(json + "\n");
}

Status Printer::List(const pb::Descriptor& type, const std::vector<MessagePtr>& messages, bool with_project) {
  if (format_ == Format::kTable) return Text(TableOf(type, messages, with_project));
  if (messages.empty()) return Text("[]\n");
  std::vector<std::string> items;
  for (const MessagePtr& message : messages) {
    ASSIGN_OR_RETURN(const std::string item,
                     format_ == Format::kYaml ? ToYaml(*message) : ToJson(*message, /*indented=*/true));
    items.push_back(IndentLaterLines(item));
  }
  if (format_ == Format::kYaml) return Text("- " + Join(items, "\n- ") + "\n");
  return Text("[\n  " + Join(items, ",\n  ") + "\n]\n");
}

Status Printer::Streamed(const pb::Message& message) {
  if (format_ == Format::kYaml) return Text("---\n" + ToYaml(message));
  ASSIGN_OR_RETURN(const std::string json, ToJson(message, /*indented=*/false));
  return Text(json + "\n");
}

}  // namespace tutti::cli
