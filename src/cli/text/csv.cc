#include "cli/text/csv.h"

#include "base/strings.h"

namespace tutti::cli {
namespace {

std::string CsvCell(const std::string& text) {
  std::string cell = Printable(text);
  if (Trim(cell).find_first_of("=+-@") == 0) cell.insert(0, "'");
  // Some spreadsheets also split at semicolons.
  if (cell.find_first_of(",;\"") == std::string::npos) return cell;
  return '"' + ReplaceAll(cell, "\"", "\"\"") + '"';
}

}  // namespace

std::string FormatCsv(const std::vector<Row>& rows) {
  std::string text;
  for (const Row& row : rows) {
    Row cells;
    for (const std::string& cell : row) cells.push_back(CsvCell(cell));
    text += Join(cells, ",") + "\r\n";
  }
  return text;
}

}  // namespace tutti::cli
