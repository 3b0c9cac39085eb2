#include "cli/text/spreadsheet.h"

#include <iconv.h>

#include <algorithm>
#include <cctype>

#include "base/strings.h"
#include "cli/text/delimited.h"

namespace tutti::cli {
namespace {

// How many records from the top may be the header.
constexpr size_t kHeaderSearchDepth = 30;

StatusOr<std::string> ConvertToUtf8(std::string_view bytes, const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return InvalidArgument("unknown encoding {}; `iconv --list` shows the names", Quote(encoding));
  }
  std::string input(bytes);
  std::string output(4 * input.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  size_t unread = input.size();
  size_t room = output.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  output.resize(output.size() - room);
  if (unread == 0) return DecodeText(output);
  return InvalidArgument("line {} is not {} text; save the file as CSV in UTF-8, or give --encoding",
                         std::count(output.begin(), output.end(), '\n') + 1, encoding);
}

StatusOr<std::string> DecodeSheet(std::string_view bytes, const std::string& encoding, Sheet& sheet) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    return InvalidArgument("this is a workbook (.xlsx, .xls or .ods); save it as CSV");
  }
  if (bytes.ends_with('\x1A')) bytes.remove_suffix(1);  // DOS's end of file.
  if (!encoding.empty()) return ConvertToUtf8(bytes, encoding);
  StatusOr<std::string> text = DecodeText(bytes);
  if (text.ok() || bytes.starts_with("\xEF\xBB\xBF") || bytes.find('\0') != std::string_view::npos)
    return text;
  sheet.notes.emplace_back(
      "it is not UTF-8, and was read as Windows-1252; if accents look wrong, give --encoding");
  return ConvertToUtf8(bytes, "WINDOWS-1252");
}

// "E-mail address (required)" gives "emailaddress".
std::string TitleKey(std::string_view title) {
  std::string key;
  for (const unsigned char letter : title.substr(0, title.find_first_of("(["))) {
    if (std::isalnum(letter) != 0 || letter >= 0x80) key += static_cast<char>(std::tolower(letter));
  }
  return key;
}

// For each cell of a record, the key of the column that it is the title of, or blank.
std::vector<std::string> KeysOfTitles(const Record& record, const std::vector<SheetColumn>& columns) {
  std::vector<std::string> keys;
  for (const std::string& cell : record.cells) {
    const auto matches = [title = TitleKey(cell)](const std::string& name) {
      return TitleKey(name) == title;
    };
    const auto column = std::find_if(columns.begin(), columns.end(), [&](const SheetColumn& candidate) {
      return matches(candidate.key) ||
             std::any_of(candidate.other_titles.begin(), candidate.other_titles.end(), matches);
    });
    keys.push_back(column == columns.end() ? "" : column->key);
  }
  return keys;
}

struct Layout {
  // The header, and what follows it.
  std::vector<Record> records;
  std::vector<std::string> keys;
};

// The delimiter and the header are found together: they are the pair that gives the most known titles.
StatusOr<Layout> FindLayout(std::string_view text, const std::vector<SheetColumn>& columns) {
  Layout best;
  ptrdiff_t most_known = 0;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const std::vector<Record> records = SplitRecords(text, delimiter);
    for (size_t i = 0; i < std::min(records.size(), kHeaderSearchDepth); ++i) {
      std::vector<std::string> keys = KeysOfTitles(records[i], columns);
      const ptrdiff_t known = std::ssize(keys) - std::count(keys.begin(), keys.end(), "");
      if (known <= most_known) continue;
      most_known = known;
      best = {{records.begin() + static_cast<ptrdiff_t>(i), records.end()}, std::move(keys)};
    }
  }
  if (most_known > 0) return best;
  std::vector<std::string> titles;
  for (const SheetColumn& column : columns) titles.push_back(column.key);
  return InvalidArgument("found no header; the first line should name the columns, from {}",
                         Join(titles, ", "));
}

Status CheckHeader(const Layout& layout, Sheet& sheet) {
  const Record& header = layout.records.front();
  std::map<std::string, std::string>& titles = sheet.titles;
  std::vector<std::string> unused;
  for (size_t i = 0; i < layout.keys.size(); ++i) {
    const std::string& title = header.cells[i];
    if (layout.keys[i].empty()) {
      if (!title.empty()) unused.push_back(Quote(title));
    } else if (!titles.emplace(layout.keys[i], title).second) {
      return InvalidArgument("line {}: the columns {} and {} mean the same; rename or remove one",
                             header.line, Quote(titles[layout.keys[i]]), Quote(title));
    }
  }
  if (!unused.empty()) sheet.notes.push_back("these columns are not used: " + Join(unused, ", "));
  return OkStatus();
}

// Such as the line below the header of a table in Markdown.
bool IsRuledLine(const Record& record) {
  return Join(record.cells, "").find_first_not_of("-:") == std::string::npos;
}

StatusOr<SheetRow> ToRow(const Record& record, const std::vector<std::string>& keys) {
  if (record.unclosed) return InvalidArgument("line {}: a quote is opened and never closed", record.line);
  if (record.cells.size() > keys.size()) {
    return InvalidArgument(
        "line {}: {} cells, but the header has {}; put quotes around a cell that holds the separator",
        record.line, record.cells.size(), keys.size());
  }
  SheetRow row{.line = record.line};
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!keys[i].empty()) row.cells[keys[i]] = i < record.cells.size() ? record.cells[i] : "";
  }
  return row;
}

}  // namespace

StatusOr<Sheet> ReadSheet(std::string_view bytes, const std::vector<SheetColumn>& columns,
                          const std::string& encoding) {
  Sheet sheet;
  ASSIGN_OR_RETURN(const std::string text, DecodeSheet(bytes, encoding, sheet));
  ASSIGN_OR_RETURN(const Layout layout, FindLayout(text, columns));
  RETURN_IF_ERROR(CheckHeader(layout, sheet));
  const Record& header = layout.records.front();
  for (const Record& record : layout.records) {
    // The header comes again where files were joined.
    if ((record.cells == header.cells || IsRuledLine(record)) && !record.unclosed) continue;
    ASSIGN_OR_RETURN(sheet.rows.emplace_back(), ToRow(record, layout.keys));
  }
  if (sheet.rows.empty()) return InvalidArgument("there is nothing below the header on line {}", header.line);
  return sheet;
}

Status FirstUses::Claim(const std::string& column, const std::string& value, int line) {
  const auto [first, is_new] = lines_.emplace(std::pair(column, ToLower(value)), line);
  if (is_new || value.empty()) return OkStatus();
  return InvalidArgument("{} is on line {} too", Quote(value), first->second);
}

}  // namespace tutti::cli
