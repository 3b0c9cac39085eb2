// Turns usage into money. A charge is for one resource, one item and one day, and is cut to a whole number;
// every larger figure is a sum of such charges.
#pragma once

#include <absl/numeric/int128.h>

#include <functional>

#include "cloud/billing/payers.h"
#include "cloud/billing/span.h"

namespace tutti::billing {

struct Charge {
  int64_t payer;
  const std::string& kind;
  const std::string& name;
  const std::string& uid;
  const std::string& item;
  Day day;
  double quantity;  // In the item's unit.
  absl::int128 amount;
};

// Unchecked. Reports everything that `wanted` used in the span until now, free or not, in no useful order.
Status ForEachCharge(core::Reader& reader, const Payers& payers, const std::vector<Payer>& wanted, Span span,
                     const std::function<void(const Charge&)>& report);

}  // namespace tutti::billing
