// Splits text into records and cells, with quoting as in RFC 4180. It knows nothing of headers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tutti::cli {

struct Record {
  int line = 0;
  // Without the white space around them, no-break and zero-width spaces included.
  std::vector<std::string> cells;
  // A quote in it is never closed, so it has swallowed the rest of the text.
  bool unclosed = false;
};

// Leaves out records whose cells are all blank, comments that start with "# ", and Markdown's fences.
std::vector<Record> SplitRecords(std::string_view text, char delimiter);

}  // namespace tutti::cli
