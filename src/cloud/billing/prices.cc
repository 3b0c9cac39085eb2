#include "cloud/billing/prices.h"

#include <algorithm>

#include "base/strings.h"
#include "cloud/billing/items.h"
#include "cloud/core/days.h"
#include "tutti/records/billing.pb.h"
#include "tutti/v1/hosting.pb.h"

namespace tutti::billing {
namespace {

// No project has this number.
constexpr int64_t kDefaultPrices = 0;
// So that a price times bytes times milliseconds fits in 128 bits.
constexpr int64_t kHighestPrice = 1'000'000'000;
constexpr size_t kTrafficPricePlaces = 6;

std::string PriceListsOf(int64_t number) { return fmt::format("billing/prices/{}/", number); }

// Oldest first.
StatusOr<std::map<Time, PriceMap>> ReadPriceLists(core::Reader& reader, int64_t number) {
  ASSIGN_OR_RETURN(const auto stored, reader.ScanMessages<records::PriceList>(PriceListsOf(number)));
  std::map<Time, PriceMap> lists = {{Time::min(), {}}};
  for (const records::PriceList& list : stored) {
    lists[Time(Duration(list.from_unix_nanos()))] = PriceMap(list.prices().begin(), list.prices().end());
  }
  return lists;
}

StatusOr<int64_t> ParsePrice(const std::string& item, std::string_view text) {
  const std::string_view whole = text.substr(0, text.find('.'));
  std::string places(text.substr(std::min(text.size(), whole.size() + 1)));
  const std::optional<int64_t> units = ParseInt(whole);
  if (!units || *units > kHighestPrice ||
      (std::string(whole) + places).find_first_not_of("0123456789") != std::string::npos) {
    return InvalidArgument("the price of {} must be a number from 0 to {}, not {}", item, kHighestPrice,
                           Quote(text));
  }
  if (item != kTraffic) {
    // Even "1.000" is refused: to many it means a thousand.
    if (whole.size() == text.size()) return *units;
    return InvalidArgument(
        "the price of {} must be a whole number, not {}; count in a smaller unit, such as cents", item,
        Quote(text));
  }
  if (places.size() > kTrafficPricePlaces)
    return InvalidArgument("the price of traffic can have {} decimal places at most", kTrafficPricePlaces);
  places.resize(kTrafficPricePlaces, '0');
  return *units * kTrafficPriceScale + ParseInt(places).value_or(0);
}

std::string FormatPrice(std::string_view item, int64_t price) {
  if (item != kTraffic) return std::to_string(price);
  std::string text = fmt::format("{}.{:06}", price / kTrafficPriceScale, price % kTrafficPriceScale);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

Status CheckItemExists(core::Reader& reader, const std::string& item) {
  const std::vector<std::string> fixed = FixedItems();
  if (std::ranges::find(fixed, item) != fixed.end()) return OkStatus();
  const std::vector<std::string> parts = Split(item, '/');
  if (!item.starts_with(kSizePrefix) || parts.size() != 3) {
    return InvalidArgument("there is no item {}; use one of {} or size/TEMPLATE/NUMBER", Quote(item),
                           Join(fixed, ", "));
  }
  RETURN_IF_ERROR(core::CheckName(parts[1], "the template's name"));
  ASSIGN_OR_RETURN(const auto recipe, reader.Get<v1::ServerTemplate>("", parts[1]));
  for (const v1::ServerSize& size : recipe.spec().sizes()) {
    if (std::to_string(size.instance_size()) == parts[2]) return OkStatus();
  }
  return InvalidArgument("the template {} has no size {}", parts[1], Quote(parts[2]));
}

// The project that a request names; for the default prices, one with no name or number.
template <class Request>
StatusOr<v1::Metadata> PricedProject(core::Reader& reader, const Request& request) {
  if (request.defaults()) {
    if (request.project().empty()) return v1::Metadata();
    return InvalidArgument("the default prices belong to no project; give either project or defaults");
  }
  const std::string name = request.project().empty() ? std::string(core::kDefaultProject) : request.project();
  RETURN_IF_ERROR(reader.caller().Require(v1::VIEWER, name));
  ASSIGN_OR_RETURN(const std::optional<v1::Project> project, reader.Find<v1::Project>("", name));
  if (!project) return core::NoSuchProject(name);
  return project->metadata();
}

StatusOr<v1::Prices> DescribePrices(core::Reader& reader, const v1::Metadata& project) {
  ASSIGN_OR_RETURN(const Tariff tariff, Tariff::Load(reader, project.number()));
  ASSIGN_OR_RETURN(const auto own_lists, ReadPriceLists(reader, project.number()));
  std::vector<std::string> items = FixedItems();
  for (const auto& [item, price] : tariff.latest()) {
    if (item.starts_with(kSizePrefix)) items.push_back(item);
  }
  v1::Prices prices;
  prices.set_project(project.name());
  for (const std::string& item : items) {
    v1::Price& price = *prices.add_prices();
    price.set_item(item);
    price.set_price(FormatPrice(item, PriceOf(tariff.latest(), item)));
    price.set_unit(std::string(TraitsOf(item).unit));
    price.set_own(project.number() != kDefaultPrices && own_lists.rbegin()->second.contains(item));
  }
  return prices;
}

}  // namespace

int64_t PriceOf(const PriceMap& prices, std::string_view item) {
  const auto found = prices.find(item);
  return found == prices.end() ? 0 : found->second;
}

StatusOr<Tariff> Tariff::Load(core::Reader& reader, int64_t project_number) {
  ASSIGN_OR_RETURN(const auto own, ReadPriceLists(reader, project_number));
  ASSIGN_OR_RETURN(const auto defaults, ReadPriceLists(reader, kDefaultPrices));
  Tariff tariff;
  for (const auto* lists : {&own, &defaults}) {
    for (const auto& [from, list] : *lists) {
      PriceMap prices = std::prev(own.upper_bound(from))->second;
      const PriceMap& fallback = std::prev(defaults.upper_bound(from))->second;
      prices.insert(fallback.begin(), fallback.end());
      tariff.lists_[from] = std::move(prices);
    }
  }
  return tariff;
}

Time Tariff::ChangeAfter(Time time) const {
  const auto next = lists_.upper_bound(time);
  return next == lists_.end() ? Time::max() : next->first;
}

StatusOr<v1::Prices> GetPrices(core::Reader& reader, const v1::GetPricesRequest& request) {
  ASSIGN_OR_RETURN(const v1::Metadata project, PricedProject(reader, request));
  return DescribePrices(reader, project);
}

StatusOr<v1::Prices> SetPrices(core::Transaction& txn, const v1::SetPricesRequest& request) {
  RETURN_IF_ERROR(txn.caller().RequireAdministrator("set prices"));
  ASSIGN_OR_RETURN(const v1::Metadata project, PricedProject(txn, request));
  if (request.prices().empty())
    return InvalidArgument("prices is empty; give at least one, such as core=100");
  RETURN_IF_ERROR(txn.Guard("billing.prices"));
  ASSIGN_OR_RETURN(const auto lists, ReadPriceLists(txn, project.number()));
  const auto& [since, before] = *lists.rbegin();

  PriceMap after = before;
  std::vector<std::string> changes;
  for (const auto& [item, text] :
       std::map<std::string, std::string>(request.prices().begin(), request.prices().end())) {
    // The price of a size can be taken away after its template has gone.
    if (!before.contains(item)) RETURN_IF_ERROR(CheckItemExists(txn, item));
    changes.push_back(fmt::format("{}={}", item, Trim(text)));
    after.erase(item);
    if (Trim(text).empty()) continue;
    ASSIGN_OR_RETURN(after[item], ParsePrice(item, Trim(text)));
  }
  if (after != before) {
    records::PriceList list;
    // Should the clock have gone back, the new list must still be the last.
    list.set_from_unix_nanos(std::max(txn.now(), since).time_since_epoch().count());
    list.mutable_prices()->insert(after.begin(), after.end());
    txn.Put(fmt::format("{}{:016x}", PriceListsOf(project.number()), list.from_unix_nanos()), list);
    core::StartMeasuringAfresh(txn);
    txn.Audit({"prices", project.name(), request.defaults() ? "defaults" : project.name()}, "update",
              Join(changes, ", "));
  }
  return DescribePrices(txn, project);
}

}  // namespace tutti::billing
