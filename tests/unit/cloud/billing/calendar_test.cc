#include "cloud/billing/billing_rig.h"

namespace tutti {
namespace {

Duration LengthOf(const std::string& zone, std::string_view date) {
  Calendar calendar;
  EXPECT_OK(calendar.Follow(zone));
  const Day day = Must(ParseDay(date));
  EXPECT_EQ(calendar.DayOf(calendar.StartOf(day)), day);
  EXPECT_EQ(calendar.DayOf(calendar.EndOf(day) - 1ns), day);
  return calendar.EndOf(day) - calendar.StartOf(day);
}

TEST(Calendar, ADayIsAsLongAsItsZoneMakesIt) {
  EXPECT_EQ(LengthOf("UTC", "2024-03-31"), 24h);
  EXPECT_EQ(LengthOf("Europe/Berlin", "2024-03-31"), 23h);
  EXPECT_EQ(LengthOf("Europe/Berlin", "2024-10-27"), 25h);
  EXPECT_EQ(LengthOf("Australia/Lord_Howe", "2024-10-06"), 23h + 30min);
  // Havana skips midnight in spring, and has it twice in autumn.
  EXPECT_EQ(LengthOf("America/Havana", "2024-03-10"), 23h);
  EXPECT_EQ(LengthOf("America/Havana", "2024-11-03"), 25h);
}

TEST(Calendar, RefusesWhatIsNoZoneOrNoDate) {
  for (const char* zone : {"", "Mars/Olympus", "localtime", "/etc/localtime", "Europe/../UTC", "Europe"})
    EXPECT_ERROR(Calendar().Follow(zone), kInvalidArgument, "not a time zone") << zone;
  for (const char* day :
       {"", "2023-02-29", "2024-13-01", "2024-1-1", "1999-12-31", "2024-01--1", "2024-01-01 "})
    EXPECT_ERROR(ParseDay(day), kInvalidArgument, "YYYY-MM-DD") << day;
  EXPECT_EQ(Must(ParseShortDay("240229")), Must(ParseDay("2024-02-29")));
  EXPECT_ERROR(ParseShortDay("24022"), kInvalidArgument, "YYMMDD");
}

TEST(Calendar, AChangeOfZoneLeavesTheDaysSoFarAlone) {
  BillingRig rig(Utc("2024-01-01", 20h), "UTC");
  Must(rig.SetPrices("", {{"core", "24"}}));
  rig.Hold("default", "web", {{"cores", 1}});
  rig.Set(Utc("2024-01-02", 20h));
  ASSERT_OK(rig.Commit([](core::Transaction& txn) { return core::SetTimeZone(txn, "Asia/Seoul"); }));
  ASSERT_OK(rig.Commit([](core::Transaction& txn) { return core::SetTimeZone(txn, ""); }));
  rig.Set(Utc("2024-01-09"));

  EXPECT_EQ(rig.Total("default", "2024-01-01"), 4);
  EXPECT_EQ(rig.Total("default", "2024-01-02"), 24);
  EXPECT_EQ(rig.Total("default", "2024-01-03"), 15);
  EXPECT_EQ(rig.Total("default", "2024-01"), 4 + 7 * 24);
  EXPECT_EQ(Must(rig.Bill("default", "2024-01-04")).time_zone(), "Asia/Seoul");
}

TEST(Calendar, MeasuredTimeIsSplitAtMidnight) {
  BillingRig rig(Utc("2024-04-02"), "Europe/Berlin");
  ASSERT_OK(rig.Commit([](core::Transaction& txn) {
    return core::AddMeasuredTime(txn, {"node", "", "n"}, "uid", "ms", Utc("2024-03-30", 22h),
                                 Utc("2024-04-01"));
  }));
  core::Reader reader(rig.cloud(), core::Caller::System());
  const auto hours_on = [&](std::string_view day) {
    return Must(core::MeasuredOn(reader, "uid", Must(ParseDay(day))))
               .value_or(core::Footprint{{"ms", -3'600'000}})["ms"] /
           3'600'000;
  };
  EXPECT_EQ(hours_on("2024-03-29"), -1);
  EXPECT_EQ(hours_on("2024-03-30"), 1);
  EXPECT_EQ(hours_on("2024-03-31"), 23);
  EXPECT_EQ(hours_on("2024-04-01"), 2);
}

}  // namespace
}  // namespace tutti
