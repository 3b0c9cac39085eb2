#include "cli/text/table.h"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/strings.h"

namespace tutti::cli {
namespace {

constexpr size_t kColumnGap = 3;

std::string ShownCell(const std::string& cell) { return cell.empty() ? "-" : Printable(cell); }

// The terminal columns that UTF-8 text takes: two for a Chinese character, none for an accent.
size_t DisplayWidth(const std::string& text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; })) {
    return text.size();
  }
  static auto* const kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = uselocale(kUtf8);
  std::wstring wide(text.size(), L'\0');
  std::mbstate_t state{};
  const char* source = text.c_str();
  const size_t count = std::mbsrtowcs(wide.data(), &source, wide.size(), &state);
  const int width = count > wide.size() ? -1 : wcswidth(wide.data(), count);
  uselocale(before);
  return width < 0 ? text.size() : static_cast<size_t>(width);
}

}  // namespace

void TableLayout::Fit(const Row& row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t i = 0; i < row.size(); ++i) widths_[i] = std::max(widths_[i], DisplayWidth(ShownCell(row[i])));
}

std::string TableLayout::Line(const Row& row) {
  Fit(row);
  std::string line;
  for (size_t i = 0; i < row.size(); ++i) {
    const std::string cell = ShownCell(row[i]);
    line += cell;
    if (i + 1 < row.size()) line.append(widths_[i] - DisplayWidth(cell) + kColumnGap, ' ');
  }
  return line + "\n";
}

std::string FormatTable(const std::vector<Row>& rows) {
  TableLayout layout;
  for (const Row& row : rows) layout.Fit(row);
  std::string text;
  for (const Row& row : rows) text += layout.Line(row);
  return text;
}

}  // namespace tutti::cli
