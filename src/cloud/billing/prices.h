// Price lists. A change adds a list that holds from that instant, and the old ones stay, so the past keeps
// its prices.
#pragma once

#include <map>
#include <string>

#include "cloud/core/transaction.h"
#include "tutti/v1/billing.pb.h"

namespace tutti::billing {

// By item. An item that is missing is free.
using PriceMap = std::map<std::string, int64_t, std::less<>>;

// The price of traffic is kept in these parts of the unit of money.
inline constexpr int64_t kTrafficPriceScale = 1'000'000;

int64_t PriceOf(const PriceMap& prices, std::string_view item);

// One project's prices through time: its own over the default ones.
class Tariff {
 public:
  // Unchecked.
  static StatusOr<Tariff> Load(core::Reader& reader, int64_t project_number);

  const PriceMap& At(Time time) const { return std::prev(lists_.upper_bound(time))->second; }
  const PriceMap& latest() const { return lists_.rbegin()->second; }
  // The last change at or before `time`, and the first after it; the ends of time if there is none.
  Time ChangeBefore(Time time) const { return std::prev(lists_.upper_bound(time))->first; }
  Time ChangeAfter(Time time) const;

 private:
  std::map<Time, PriceMap> lists_ = {{Time::min(), {}}};
};

StatusOr<v1::Prices> GetPrices(core::Reader& reader, const v1::GetPricesRequest& request);
StatusOr<v1::Prices> SetPrices(core::Transaction& txn, const v1::SetPricesRequest& request);

}  // namespace tutti::billing
