#include "cli/text/delimited.h"

#include <algorithm>

#include "base/strings.h"

namespace tutti::cli {
namespace {

std::string CleanCell(std::string cell) {
  for (const char* space : {"\u00A0", "\u202F", "\u3000"}) cell = ReplaceAll(cell, space, " ");
  for (const char* invisible : {"\u200B", "\uFEFF"}) cell = ReplaceAll(cell, invisible, "");
  // ="007" is how exports keep a spreadsheet from taking text for a number.
  const std::string_view text = Trim(cell);
  const bool is_text_formula = text.size() > 2 && text.starts_with("=\"") && text.ends_with('"');
  return std::string(is_text_formula ? text.substr(2, text.size() - 3) : text);
}

class RecordScanner {
 public:
  RecordScanner(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  bool AtEnd() const { return rest_.empty(); }

  Record Next() {
    Record record{.line = line_};
    if (rest_.starts_with("# ") || rest_.starts_with("```")) {
      Take(rest_.find('\n'));
    } else {
      do {
        record.cells.push_back(CleanCell(TakeCell(record)));
      } while (Skip(delimiter_));
    }
    Skip('\n');
    return record;
  }

 private:
  std::string_view Take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    line_ += static_cast<int>(std::count(taken.begin(), taken.end(), '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool Skip(char letter) { return rest_.starts_with(letter) && !Take(1).empty(); }

  std::string TakeCell(Record& record) {
    Take(rest_.find_first_not_of(' '));
    std::string cell;
    for (bool first = true; Skip('"'); first = false) {
      if (!first) cell += '"';  // Two quotes in a row stand for one.
      cell += Take(rest_.find('"'));
      if (!Skip('"')) record.unclosed = true;
    }
    return cell.append(Take(rest_.find_first_of(std::string{delimiter_, '\n'})));
  }

  std::string_view rest_;
  const char delimiter_;
  int line_ = 1;
};

}  // namespace

std::vector<Record> SplitRecords(std::string_view text, char delimiter) {
  std::vector<Record> records;
  for (RecordScanner scanner(text, delimiter); !scanner.AtEnd();) {
    Record record = scanner.Next();
    while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
    if (!record.cells.empty() || record.unclosed) records.push_back(std::move(record));
  }
  return records;
}

}  // namespace tutti::cli
