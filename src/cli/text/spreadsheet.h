// Reads a table as people save it from a spreadsheet or type it: separated by commas, semicolons, tabs or
// bars; with titles above the header, blank rows and stray spaces; with the columns in any order.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tutti::cli {

struct SheetColumn {
  std::string key;
  // What its header may say besides the key. Case, spaces and punctuation do not count.
  std::vector<std::string> other_titles;
};

struct SheetRow {
  // Blank if the sheet has no such column.
  std::string Cell(const std::string& key) const { return cells.contains(key) ? cells.at(key) : ""; }

  // Where it starts in the file, from 1.
  int line = 0;
  // By column key, trimmed.
  std::map<std::string, std::string> cells;
};

struct Sheet {
  bool Has(const std::string& key) const { return rows.front().cells.contains(key); }

  // There is at least one.
  std::vector<SheetRow> rows;
  // By column key, as the header has them. They may name a unit.
  std::map<std::string, std::string> titles;
  // What the user should know was assumed or left out.
  std::vector<std::string> notes;
};

// `encoding` is a name that iconv knows. Blank means UTF-8 or UTF-16, or else Windows-1252, with a note.
// Errors give the line.
StatusOr<Sheet> ReadSheet(std::string_view bytes, const std::vector<SheetColumn>& columns,
                          const std::string& encoding = "");

// Finds the values that two rows must not share.
class FirstUses {
 public:
  // Refuses a value that `column` had before, in any case, and names that line. Blank ones may repeat.
  Status Claim(const std::string& column, const std::string& value, int line);

 private:
  std::map<std::pair<std::string, std::string>, int> lines_;
};

}  // namespace tutti::cli
