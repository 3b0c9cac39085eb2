#include "cloud/metal/scheduler.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "base/units.h"

namespace tutti::metal {
namespace {

using Positions = std::vector<size_t>;

std::vector<Candidate> Fleet(const std::vector<std::pair<int64_t, int64_t>>& cores_and_gib) {
  std::vector<Candidate> fleet;
  fleet.reserve(cores_and_gib.size());
  for (const auto& [cores, gib] : cores_and_gib) fleet.push_back({"", cores, gib * kGiB});
  return fleet;
}

Demand DemandOf(const std::vector<Candidate>& fleet, const Positions& chosen) {
  Demand sum{.count = static_cast<int>(chosen.size())};
  for (const size_t at : chosen) {
    sum.cores += fleet[at].cores;
    sum.memory_bytes += fleet[at].memory_bytes;
  }
  return sum;
}

// Less is better. Nothing if the set does not meet the demand.
std::optional<std::pair<int64_t, int>> RankOf(const Demand& set, const Demand& demand) {
  if (set.cores < demand.cores || set.memory_bytes < demand.memory_bytes) return std::nullopt;
  if (demand.count > 0 && set.count > demand.count) return std::nullopt;
  return std::pair(set.cores * demand.memory_bytes + set.memory_bytes * demand.cores, set.count);
}

std::optional<std::pair<int64_t, int>> BestRankOfAllSets(const std::vector<Candidate>& fleet,
                                                         const Demand& demand) {
  std::optional<std::pair<int64_t, int>> best;
  for (size_t members = 1; members < size_t{1} << fleet.size(); ++members) {
    Positions set;
    for (size_t at = 0; at < fleet.size(); ++at) {
      if (((members >> at) & 1U) != 0) set.push_back(at);
    }
    const auto rank = RankOf(DemandOf(fleet, set), demand);
    if (rank && (!best || *rank < *best)) best = rank;
  }
  return best;
}

TEST(SchedulerTest, AnExactFitComesFirstAndThenTheSmallestThatSuffices) {
  const std::vector<Candidate> fleet = Fleet({{16, 64}, {4, 16}, {8, 32}, {4, 16}, {2, 8}});
  EXPECT_EQ(ChooseNodes(fleet, {0, 14, 56 * kGiB}), (Positions{1, 2, 4}));
  EXPECT_EQ(ChooseNodes(fleet, {2, 14, 56 * kGiB}), Positions{0});
  EXPECT_EQ(ChooseNodes(fleet, {0, 8, 32 * kGiB}), Positions{2});
  EXPECT_EQ(ChooseNodes(fleet, {0, 3, kGiB}), Positions{1});
  EXPECT_EQ(ChooseNodes(fleet, {.memory_bytes = 20 * kGiB}), (Positions{1, 4}));
  EXPECT_EQ(ChooseNodes(fleet, {.count = 2}), (Positions{1, 4}));
  EXPECT_EQ(ChooseNodes(fleet, {.count = 6}), std::nullopt);
  EXPECT_EQ(ChooseNodes(fleet, {0, 35, kGiB}), std::nullopt);
  EXPECT_EQ(ChooseNodes(fleet, {0, INT64_MAX, INT64_MAX}), std::nullopt);
  EXPECT_EQ(ChooseNodes({}, {0, 1, 1}), std::nullopt);
}

TEST(SchedulerTest, ItAgreesWithTryingEverySet) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return std::uniform_int_distribution(1, most)(random); };
  for (int round = 0; round < 400; ++round) {
    std::vector<Candidate> fleet(static_cast<size_t>(up_to(9)));
    for (Candidate& node : fleet) node = {"", int64_t{2} * up_to(5), 4 * kGiB * up_to(5)};
    const Demand demand{up_to(5) - 1, up_to(30), up_to(60) * kGiB};

    const std::optional<Positions> chosen = ChooseNodes(fleet, demand);

    const auto best = BestRankOfAllSets(fleet, demand);
    ASSERT_EQ(chosen.has_value(), best.has_value()) << "round " << round;
    ASSERT_EQ(RankOf(DemandOf(fleet, chosen.value_or(Positions())), demand), best) << "round " << round;
  }
}

TEST(SchedulerTest, ItFindsExactFitsAmongAThousandNodes) {
  std::mt19937 random(2);
  const auto up_to = [&](int most) { return std::uniform_int_distribution(1, most)(random); };
  for (const int models : {5, 30, 1000}) {
    std::vector<Candidate> fleet(1000);
    for (int at = 0; at < 1000; ++at) {
      fleet[at] =
          at < models ? Candidate{"", int64_t{2} * up_to(64), 8 * kGiB * up_to(128)} : fleet[at % models];
    }
    for (const size_t count : {1, 2, 3, 5, 8, 16}) {
      Positions planted(count);
      std::iota(planted.begin(), planted.end(), static_cast<size_t>(up_to(900)));
      Demand demand = DemandOf(fleet, planted);
      demand.count = 16;

      const Demand found = DemandOf(fleet, ChooseNodes(fleet, demand).value_or(Positions()));

      EXPECT_EQ(std::pair(found.cores, found.memory_bytes), std::pair(demand.cores, demand.memory_bytes))
          << count << " of " << models << " models";
    }
  }
}

}  // namespace
}  // namespace tutti::metal
