// What each resource's meters have read through time, as the ledger tells it.
//
// Time is cut into slices at midnights and at price changes. A slice keeps two sums for a meter: of its
// changes, and of each change times how late in the slice it came. They give the exact use in the slice
// whatever the number and the order of the changes, so old entries can be folded into them and no bill moves.
#pragma once

#include <absl/numeric/int128.h>

#include <map>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "cloud/billing/payers.h"
#include "cloud/billing/prices.h"

namespace tutti::billing {

inline int64_t ToUnixMillis(Time time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

struct MeterSum {
  // The meter's reading times milliseconds, over a slice of `length` that it began at `level`.
  absl::int128 UseIn(int64_t length, int64_t level) const {
    return absl::int128(level + change) * length - lateness;
  }

  int64_t change = 0;
  absl::int128 lateness = 0;
};

struct ResourceUsage {
  std::string kind;
  std::string name;
  // By meter, then by the start of the slice in Unix milliseconds. Only slices with changes are here.
  std::map<std::string, std::map<int64_t, MeterSum>> meters;
};

struct Account {
  Payer payer;
  Tariff tariff;
  std::map<std::string, ResourceUsage> resources;  // By uid.
};

// Unchecked. The accounts of `wanted` by project number, with all that happened before `end`. Right even
// while entries expire and are folded.
StatusOr<std::map<int64_t, Account>> ReadAccounts(core::Reader& reader, const Calendar& calendar,
                                                  const Payers& payers, const std::vector<Payer>& wanted,
                                                  Time end);

// Folds a batch of expired ledger entries into their slices, and drops them. False when none is left.
StatusOr<bool> FoldUsage(core::Transaction& txn);

}  // namespace tutti::billing
