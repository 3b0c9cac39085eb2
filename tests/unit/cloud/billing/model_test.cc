// Random histories, against a model that adds up what exists a quarter of an hour at a time.
#include <array>
#include <random>

#include "base/units.h"
#include "cloud/billing/billing_rig.h"

namespace tutti {
namespace {

constexpr int kTicksInHour = 4;
// From Berlin's 25 October 2024, so the third day has 25 hours.
constexpr std::array kHoursOfDays = {24, 24, 25, 24, 24};
constexpr std::array kProjects = {"default", "red"};

struct ModelItem {
  const char* item;
  const char* amount;
  int64_t unit;
  bool by_running_time;
};

constexpr std::array<ModelItem, 4> kModelItems = {{{"core", "cores", 1, true},
                                                   {"memory", "memory_bytes", kGiB, true},
                                                   {"ssd", "ssd_bytes", kGiB, false},
                                                   {"network", "networks", 1, false}}};

class History {
 public:
  explicit History(unsigned seed) : random_(seed) { rig_.AddProject("red"); }

  BillingRig& rig() { return rig_; }

  // Returns what each project owes for the day.
  std::map<std::string, int64_t> LiveOneDay(int hours) {
    // By project, then by the resource's serial number and the item.
    std::map<std::string, std::map<std::pair<int, const ModelItem*>, int64_t>> priced_ticks;
    for (int tick = 0; tick < hours * kTicksInHour; ++tick) {
      while (Below(4) == 0) DoSomething();
      for (auto& [key, held] : resources_) {
        for (const ModelItem& item : kModelItems)
          priced_ticks[key.first][{held.serial, &item}] +=
              held.amounts[item.amount] * Price(key.first, item.item);
      }
      rig_.Set(rig_.Now() + Duration(1h) / kTicksInHour);
    }
    std::map<std::string, int64_t> owed;
    for (const auto& [project, sums] : priced_ticks) {
      for (const auto& [what, sum] : sums)
        owed[project] +=
            sum / (what.second->unit * kTicksInHour * (what.second->by_running_time ? 24 : hours));
    }
    return owed;
  }

 private:
  struct Held {
    int serial;
    core::Footprint amounts;
  };

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  int64_t Price(const std::string& project, const std::string& item) {
    return prices_[project].contains(item) ? prices_[project][item] : prices_[""][item];
  }

  void DoSomething() {
    const std::string project = kProjects.at(Below(2));
    const std::string name = fmt::format("r{}", Below(4));
    const int64_t choice = Below(40);
    if (choice < 20) {
      Held& held = resources_.try_emplace({project, name}, Held{++serials_, {}}).first->second;
      for (const ModelItem& item : kModelItems) held.amounts[item.amount] = Below(2) * Below(9 * item.unit);
      rig_.Hold(project, name, held.amounts);
    } else if (choice < 26) {
      if (resources_.erase({project, name}) > 0) rig_.Delete(project, name);
    } else if (choice < 34) {
      ChangePrice(Below(2) == 0 ? "" : project, kModelItems.at(Below(4)).item);
    } else if (choice < 37) {
      rig_.ExpireSome(rig_.Now() - Below(30) * 1h);
    } else if (choice < 39) {
      rig_.FoldSome();
    } else {
      rig_.Open();
    }
  }

  void ChangePrice(const std::string& project, const std::string& item) {
    const bool take_away = Below(5) == 0;
    prices_[project][item] = Below(100'000);
    Must(rig_.SetPrices(project, {{item, take_away ? "" : std::to_string(prices_[project][item])}}));
    if (take_away) prices_[project].erase(item);
  }

  std::mt19937_64 random_;
  BillingRig rig_{Utc("2024-10-24", 22h), "Europe/Berlin"};
  std::map<std::pair<std::string, std::string>, Held> resources_;
  std::map<std::string, std::map<std::string, int64_t>> prices_;
  int serials_ = 0;
};

void ExpectDailyBills(BillingRig& rig, std::vector<std::map<std::string, int64_t>>& owed) {
  for (const std::string project : kProjects) {
    int64_t month = 0;
    for (size_t day = 0; day < owed.size(); ++day) {
      EXPECT_EQ(rig.Total(project, fmt::format("2024-10-{}", 25 + day)), owed[day][project])
          << project << day;
      month += owed[day][project];
    }
    EXPECT_GT(month, 0);
    EXPECT_EQ(rig.Total(project, "2024-10"), month);
    const v1::ListBillsResponse years = rig.AllBills("2024", v1::ListBillsRequest::YEAR);
    EXPECT_EQ(years.bills(project == "red" ? 1 : 0).total(), month);
  }
}

TEST(BillModel, AgreesWithRandomHistories) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    History history(seed);
    std::vector<std::map<std::string, int64_t>> owed;
    owed.reserve(kHoursOfDays.size());
    for (const int hours : kHoursOfDays) owed.push_back(history.LiveOneDay(hours));
    ExpectDailyBills(history.rig(), owed);
    history.rig().FoldAll();
    ExpectDailyBills(history.rig(), owed);
  }
}

}  // namespace
}  // namespace tutti
