#pragma once

#include <google/protobuf/map.h>

#include "cli/frame/command.h"

namespace tutti::cli {

Command BillCommand();
Command PriceListCommand();
Command PriceSetCommand();
Command PriceUnsetCommand();

// Adds the operands, which are ITEM=PRICE.
Status ReadPrices(const Arguments& arguments, google::protobuf::Map<std::string, std::string>& prices);

}  // namespace tutti::cli
