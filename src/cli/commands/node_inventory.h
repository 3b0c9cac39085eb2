// Turns an inventory of machines into nodes to register.
#pragma once

#include <vector>

#include "base/status.h"
#include "cli/text/spreadsheet.h"
#include "tutti/v1/node.pb.h"

namespace tutti::cli {

const std::vector<SheetColumn>& InventoryColumns();

struct InventoryRow {
  int line = 0;
  v1::Node node;
  // What is wrong with the row as far as the file alone shows. It never holds the password.
  Status problem;
};

// One for each row. `shared` has the values for cells that are blank or missing.
StatusOr<std::vector<InventoryRow>> ReadInventory(const Sheet& sheet, const v1::NodeSpec& shared);

}  // namespace tutti::cli
