#include "cli/frame/printer.h"

#include <algorithm>

#include "cli/schema/messages.h"
#include "cli/schema/render.h"
#include "cli/text/words.h"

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

std::string JsonString(const std::string& text) {
  return '"' + ReplaceAll(ReplaceAll(Printable(text), "\\", "\\\\"), "\"", "\\\"") + '"';
}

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
  std::vector<std::string> items;
  for (const MessagePtr& message : messages) {
    ASSIGN_OR_RETURN(items.emplace_back(),
                     format_ == Format::kYaml ? ToYaml(*message) : ToJson(*message, /*indented=*/true));
  }
  return Array(std::move(items));
}

Status Printer::Rows(std::vector<Row> rows) {
  if (format_ == Format::kTable) {
    for (std::string& key : rows[0]) key = ToUpper(Hyphenated(key));
    return Text(FormatTable(rows));
  }
  std::vector<std::string> items;
  for (size_t i = 1; i < rows.size(); ++i) {
    std::vector<std::string> pairs;
    for (size_t j = 0; j < rows[0].size(); ++j)
      pairs.push_back(JsonString(rows[0][j]) + ": " + JsonString(rows[i][j]));
    items.push_back("{" + Join(pairs, ", ") + "}");  // It is YAML too.
  }
  return Array(std::move(items));
}

Status Printer::Array(std::vector<std::string> items) {
  if (items.empty()) return Text("[]\n");
  for (std::string& item : items) item = ReplaceAll(Trim(item), "\n", "\n  ");
  if (format_ == Format::kYaml) return Text("- " + Join(items, "\n- ") + "\n");
  return Text("[\n  " + Join(items, ",\n  ") + "\n]\n");
}

Status Printer::Streamed(const pb::Message& message) {
  if (format_ == Format::kYaml) return Text("---\n" + ToYaml(message));
  ASSIGN_OR_RETURN(const std::string json, ToJson(message, /*indented=*/false));
  return Text(json + "\n");
}

}  // namespace tutti::cli
