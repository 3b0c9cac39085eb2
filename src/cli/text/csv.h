// Writes a table for spreadsheets.
#pragma once

#include <string>
#include <vector>

#include "cli/text/table.h"

namespace tutti::cli {

// As RFC 4180 says. A cell that a spreadsheet would take for a formula gets an apostrophe in front.
std::string FormatCsv(const std::vector<Row>& rows);

}  // namespace tutti::cli
