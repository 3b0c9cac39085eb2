#include "live/monitoring/sample_file.h"

#include "live/monitoring/figures.h"
#include "testing/status.h"

namespace tutti::monitoring {
namespace {

class SampleFileTest : public ::testing::Test {
 protected:
  void Reopen(int64_t limit = kGiB) { file_.emplace(folder_.path() / "metrics", limit); }

  // Newest first.
  std::vector<Sample> SamplesOf(const std::string& machine, Time after = Time(), Time until = Time::max()) {
    std::vector<Sample> samples;
    EXPECT_OK(file_->Scan(machine, after, until,
                          [&](const Sample& sample) { return samples.push_back(sample), true; }));
    return samples;
  }

  // An hour of them, ten seconds apart, that count from 0 to 359.
  void AppendAnHour(const std::string& machine) {
    for (int i = 0; i < 360; ++i) {
      ASSERT_OK(
          file_->Append(machine, SampleWith(kMidnight + i * 10s, {{"mem.used", i}, {"diskio.reads", i}})));
    }
  }

  // Its devices' names depend on its time, so that folding makes it little smaller.
  static Sample LargeSample(Time time) {
    Sample sample{.time = time};
    for (const char* metric : {"net.bytes_sent", "net.bytes_recv", "diskio.reads"}) {
      for (int i = 0; i < kMostDevices; ++i)
        sample.Add(metric, 1, fmt::format("{:060}-{}", ToUnixSeconds(time), i));
    }
    return sample;
  }

  // Not by the file's own account.
  int64_t FolderSize() const {
    uintmax_t size = 0;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path() / "metrics"))
      size += entry.file_size();
    return static_cast<int64_t>(size);
  }

  TemporaryDirectory folder_ = Must(TemporaryDirectory::Make());
  std::optional<live::SampleFile> file_{std::in_place, folder_.path() / "metrics", kGiB};
};

TEST_F(SampleFileTest, KeepsSamplesAcrossARestartAndScansARange) {
  AppendAnHour("a");
  Reopen();
  EXPECT_EQ(SamplesOf("a").size(), 360);
  const std::vector<Sample> some = SamplesOf("a", kMidnight + 10s, kMidnight + 30s);
  ASSERT_EQ(some.size(), 2);
  EXPECT_EQ(some[0].Total("mem.used"), 3);
  EXPECT_EQ(some[1].Total("mem.used"), 2);
  EXPECT_TRUE(SamplesOf("b").empty());
}

TEST_F(SampleFileTest, FoldsOnlyWholeStepsAndKeepsMeansAndExtremes) {
  AppendAnHour("a");
  ASSERT_OK(file_->Age(kMidnight + 6h + 12min));
  std::vector<Sample> samples = SamplesOf("a");
  ASSERT_EQ(samples.size(), 300 + 2);
  EXPECT_EQ(samples[300].time, kMidnight + 5min);
  EXPECT_EQ(samples[300].Total("mem.used"), 44.5);
  EXPECT_EQ(samples[300].Total("diskio.reads"), 59);

  ASSERT_OK(file_->Age(kMidnight + 8 * 24h));
  samples = SamplesOf("a");
  ASSERT_EQ(samples.size(), 1);
  const Summary hour = samples[0].Find(MetricNamed("mem.used"))->values;
  EXPECT_EQ(std::tuple(hour.count, hour.mean(), hour.min, hour.max, hour.last),
            std::tuple(360, 179.5, 0, 359, 359));

  ASSERT_OK(file_->Age(kMidnight + 365 * 24h));
  EXPECT_EQ(SamplesOf("a").size(), 1);
  ASSERT_OK(file_->Age(kMidnight + 367 * 24h));
  EXPECT_TRUE(SamplesOf("a").empty());
}

TEST_F(SampleFileTest, ASampleFromAClockThatWentBackJoinsItsFoldedStep) {
  AppendAnHour("a");
  ASSERT_OK(file_->Age(kMidnight + 8 * 24h));
  ASSERT_OK(file_->Append("a", SampleWith(kMidnight + 7min, {{"mem.used", 1000}})));
  ASSERT_OK(file_->Age(kMidnight + 8 * 24h));
  const std::vector<Sample> samples = SamplesOf("a");
  ASSERT_EQ(samples.size(), 1);
  EXPECT_EQ(samples[0].Find(MetricNamed("mem.used"))->values.count, 361);
}

TEST_F(SampleFileTest, NeverOutgrowsItsLimitAndDropsTheOldest) {
  constexpr int kCount = 2000;  // More than the limit holds, folded or not.
  Reopen(live::SampleFile::kSmallestLimit);
  Sample sample;
  for (int i = 0; i < kCount; ++i) {
    sample = LargeSample(kMidnight + i * 10s);
    ASSERT_OK(file_->Append("a", sample));
    ASSERT_OK(file_->Age(sample.time + 5h));
    ASSERT_LE(FolderSize(), live::SampleFile::kSmallestLimit) << i;
  }
  const std::vector<Sample> kept = SamplesOf("a");
  EXPECT_GT(kept.size(), 300);
  EXPECT_EQ(kept.front().time, sample.time);
  EXPECT_GT(kept.back().time, kMidnight);
}

TEST_F(SampleFileTest, ShrinksToALowerLimit) {
  Sample sample = LargeSample(kMidnight);
  for (int i = 0; i < 2000; ++i) {
    sample.time += 1s;
    ASSERT_OK(file_->Append("a", sample));
  }
  ASSERT_GT(FolderSize(), 6 * kMiB);
  Reopen(live::SampleFile::kSmallestLimit);
  EXPECT_EQ(SamplesOf("a").at(0).time, sample.time);
  EXPECT_LE(FolderSize(), live::SampleFile::kSmallestLimit);
}

TEST_F(SampleFileTest, ForgetsOtherMachines) {
  for (const char* machine : {"a", "b", "c"}) AppendAnHour(machine);
  ASSERT_OK(file_->KeepOnly({"b", "d"}));
  EXPECT_TRUE(SamplesOf("a").empty());
  EXPECT_EQ(SamplesOf("b").size(), 360);
  EXPECT_TRUE(SamplesOf("c").empty());
}

TEST_F(SampleFileTest, StartsAfreshAfterDamage) {
  AppendAnHour("a");
  Reopen();
  ASSERT_OK(WriteFile(folder_.path() / "metrics/samples.db", std::string(8192, 'x')));
  EXPECT_ERROR(file_->Age(kMidnight), kDataLoss, "starts afresh");
  ASSERT_OK(file_->Append("a", SampleWith(kMidnight, {{"mem.used", 1}})));
  EXPECT_EQ(SamplesOf("a").size(), 1);
}

}  // namespace
}  // namespace tutti::monitoring
