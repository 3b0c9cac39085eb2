// Rates, queries and the text of events.
#include <cmath>

#include "cloud/monitoring/query.h"
#include "cloud/monitoring/server_log.h"
#include "live/monitoring/figures.h"
#include "live/monitoring/probes.h"
#include "testing/status.h"

namespace tutti::monitoring {
namespace {

using ::testing::ElementsAre;

StatusOr<Tables> Evaluate(const Query& query, const std::vector<Sample>& oldest_first) {
  Evaluation evaluation(query);
  for (auto sample = oldest_first.rbegin(); sample != oldest_first.rend() && evaluation.Add(*sample);)
    ++sample;
  return evaluation.Finish();
}

// Ten seconds apart.
std::vector<Sample> MemoryUse(const std::vector<double>& values) {
  std::vector<Sample> samples;
  samples.reserve(values.size());
  for (const double value : values) {
    samples.push_back(SampleWith(kMidnight + std::ssize(samples) * 10s, {{"mem.used", value}}));
  }
  return samples;
}

Query::Column MemoryColumn(Aggregate aggregate) { return {&MetricNamed("mem.used"), aggregate}; }

TEST(Rates, AVmsShareIsOfAllItsCoresAndNeverOverAHundred) {
  const Sample before = SampleWith(kMidnight, {{"cpu.time_active", 5}, {"cpu.time_user", 4}});
  Sample half =
      SampleWith(kMidnight + 10s, {{"cpu.time_active", 15}, {"cpu.time_user", 12}, {"system.n_cpus", 2}});
  AddRates(before, half);
  EXPECT_EQ(half.Total("cpu.usage_active"), 50);
  EXPECT_EQ(half.Total("cpu.usage_user"), 40);
  EXPECT_EQ(half.Total("cpu.usage_idle"), 50);

  Sample over =
      SampleWith(kMidnight + 10s, {{"cpu.time_active", 25}, {"cpu.time_user", 14}, {"system.n_cpus", 1}});
  AddRates(before, over);
  EXPECT_EQ(over.Total("cpu.usage_active"), 100);
  EXPECT_EQ(over.Total("cpu.usage_user"), 50);
}

TEST(Rates, AServersSharesAreOfItsOwnTicks) {
  guest::Counters counters;
  const Sample before = live::SampleOf(counters);
  counters.mutable_cpu()->set_user(300);
  counters.mutable_cpu()->set_system(100);
  counters.mutable_cpu()->set_iowait(100);
  counters.mutable_cpu()->set_idle(500);
  counters.mutable_memory()->set_total_bytes(1000);
  counters.mutable_memory()->set_available_bytes(750);
  Sample sample = live::SampleOf(counters);
  sample.time = before.time + 1h;
  AddRates(before, sample);
  EXPECT_EQ(sample.Total("cpu.usage_user"), 30);
  EXPECT_EQ(sample.Total("cpu.usage_active"), 40);
  EXPECT_EQ(sample.Total("cpu.usage_idle"), 50);
  EXPECT_EQ(sample.Total("mem.used_percent"), 25);
}

TEST(Rates, ACounterThatWentBackGivesNone) {
  Sample sample = SampleWith(kMidnight + 10s, {{"net.bytes_sent", 3000}, {"net.bytes_recv", 5}}, "eth0");
  AddRates(SampleWith(kMidnight, {{"net.bytes_sent", 1000}, {"net.bytes_recv", 900}}, "eth0"), sample);
  EXPECT_EQ(sample.Total("net.sent_rate"), 200);
  EXPECT_EQ(sample.Total("net.recv_rate"), std::nullopt);
}

TEST(Samples, WhatAnAgentMakesUpIsBounded) {
  guest::Counters counters;
  counters.set_load1(NAN);
  counters.set_load5(-1);
  counters.set_load15(INFINITY);
  for (int i = 0; i < 1000; ++i) {
    guest::Counters::Nic& nic = *counters.add_nics();
    nic.set_name(fmt::format("{}\"\n{}", i, std::string(500, 'x')));
    nic.set_sent_bytes(1);
  }
  const Sample sample = live::SampleOf(counters);
  for (const char* load : {"system.load1", "system.load5", "system.load15"}) EXPECT_FALSE(sample.Total(load));
  EXPECT_EQ(sample.Total("net.bytes_sent"), kMostDevices);
  EXPECT_NE(sample.Find(MetricNamed("net.bytes_sent"), "0__" + std::string(60, 'x')), nullptr);
}

TEST(Queries, EachAggregate) {
  Query query{.after = kMidnight - 1s};
  for (const Aggregate aggregate :
       {Aggregate::kMean, Aggregate::kMin, Aggregate::kMax, Aggregate::kSum, Aggregate::kCount,
        Aggregate::kFirst, Aggregate::kLast, Aggregate::kSpread, Aggregate::kMedian, Aggregate::kDeviation}) {
    query.columns.push_back(MemoryColumn(aggregate));
  }
  const std::vector<Row> rows = Must(Evaluate(query, MemoryUse({4, 12, 2, 6}))).at("");
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].time, query.after);
  EXPECT_THAT(rows[0].cells, ElementsAre(6, 2, 12, 24, 4, 4, 6, 10, 5, std::sqrt(56.0 / 3)));
}

TEST(Queries, ALoneSelectorGivesItsSamplesTime) {
  const Tables tables =
      Must(Evaluate({.columns = {MemoryColumn(Aggregate::kMax)}}, MemoryUse({4, 12, 2, 6})));
  EXPECT_EQ(tables.at("").at(0).time, kMidnight + 10s);
}

TEST(Queries, StepsComeNewestFirstUpToTheLimit) {
  const Query query{.columns = {MemoryColumn(Aggregate::kSum)}, .step = 20s, .limit = 2};
  const std::vector<Row> rows = Must(Evaluate(query, MemoryUse({1, 2, 4, 8, 16}))).at("");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].time, kMidnight + 40s);
  EXPECT_THAT(rows[0].cells, ElementsAre(16));
  EXPECT_EQ(rows[1].time, kMidnight + 20s);
  EXPECT_THAT(rows[1].cells, ElementsAre(12));
}

TEST(Queries, DevicesAreApartOnlyWhenAsked) {
  std::vector<Sample> samples = {SampleWith(kMidnight, {{"net.bytes_sent", 1}}, "gone"),
                                 SampleWith(kMidnight + 10s, {{"net.bytes_sent", 2}}, "a")};
  samples[1].Add("net.bytes_sent", 3, "b");
  Query query{.columns = {{&MetricNamed("net.bytes_sent"), Aggregate::kNone}}};
  EXPECT_EQ(Must(Evaluate(query, samples)).at("").size(), 3);

  query.by_device = true;
  query.limit = 1;
  const Tables tables = Must(Evaluate(query, samples));
  EXPECT_EQ(tables.size(), 3);
  EXPECT_THAT(tables.at("b").at(0).cells, ElementsAre(3));
}

TEST(Queries, AnAnswerTooLargeForAReplyIsRefused) {
  const Query query{.columns = std::vector(30, MemoryColumn(Aggregate::kNone))};
  EXPECT_ERROR(Evaluate(query, MemoryUse(std::vector<double>(5000, 1))), kOutOfRange, "shorter time");
}

TEST(EventTexts, LeaveOutTokensAndAreBounded) {
  const std::string token = "tutti_0123456789abcdef_" + std::string(64, 'f');
  EXPECT_EQ(EventText({"tutti_guest", " ", "bad " + token + "."}), "tutti_guest: bad (token).");
  EXPECT_EQ(EventText({std::string(990, 'x') + token}), std::string(990, 'x') + "(token)");
  EXPECT_EQ(EventText({std::string(100'000, 'x')}), std::string(1000, 'x') + "...");
}

}  // namespace
}  // namespace tutti::monitoring
