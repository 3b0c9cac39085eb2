// Text in aligned columns.
#pragma once

#include <string>
#include <vector>

namespace tutti::cli {

using Row = std::vector<std::string>;

// Lays out rows in columns that only ever widen, so that a table can be printed while its rows arrive.
// Control characters in cells are escaped: other users wrote some of them.
class TableLayout {
 public:
  // Widens the columns for a row that will be printed later.
  void Fit(const Row& row);
  // The row as one line. An empty cell shows as "-", so that tools can split lines at white space.
  std::string Line(const Row& row);

 private:
  std::vector<size_t> widths_;
};

std::string FormatTable(const std::vector<Row>& rows);

}  // namespace tutti::cli
