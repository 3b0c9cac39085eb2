// Writes a command's result in the format that -o chose.
#pragma once

#include <ostream>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "cli/schema/schema.h"
#include "cli/text/table.h"

namespace tutti::cli {

enum class Format { kTable, kJson, kYaml };

StatusOr<Format> ParseFormat(std::string_view name);

class Printer {
 public:
  Printer(std::ostream& out, Format format) : out_(out), format_(format) {}

  bool for_people() const { return format_ == Format::kTable; }

  // As it is, and at once. Fails if it cannot be written, as on a full disk.
  Status Text(std::string_view text);

  // One message; for people, its description.
  Status One(const pb::Message& message);

  // One message; for people, `text` in its place.
  Status One(const pb::Message& message, std::string_view text) {
    return for_people() ? Text(text) : One(message);
  }

  // Messages of one type, as an array or a table.
  Status List(const pb::Descriptor& type, const std::vector<MessagePtr>& messages, bool with_project = false);

  // A table that is no message of the API. The first row has the keys, and all values are text.
  Status Rows(std::vector<Row> rows);

  // One of many messages that arrive over time, for programs: a line of JSON or a YAML document.
  Status Streamed(const pb::Message& message);

 private:
  // JSON values or YAML mappings, as an array.
  Status Array(std::vector<std::string> items);

  std::ostream& out_;
  const Format format_;
};

}  // namespace tutti::cli
