#pragma once

#include "cli/frame/command.h"

namespace tutti::cli {

Command BillCommand();
Command PriceListCommand();
Command PriceSetCommand();
Command PriceUnsetCommand();

}  // namespace tutti::cli
