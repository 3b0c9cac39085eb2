#include <thread>

#include "base/units.h"
#include "cloud/billing/billing_rig.h"

namespace tutti {
namespace {

class Bills : public testing::Test {
 protected:
  BillingRig rig_{Utc("2024-01-01"), "UTC"};
};

TEST_F(Bills, APriceHoldsFromItsInstantAndAProjectsOwnWinsOverTheDefault) {
  rig_.AddProject("red");
  Must(rig_.SetPrices("", {{"core", "240"}, {"traffic", "0.5"}}));
  rig_.Hold("red", "web", {{"cores", 1}});
  rig_.Transfer("red", "web", 10 * kKiB + 1000, 0);
  rig_.Set(Utc("2024-01-01", 6h));
  EXPECT_EQ(rig_.Total("red", "2024-01"), 60 + 5);

  Must(rig_.SetPrices("red", {{"core", "2400"}, {"traffic", "7"}}));
  EXPECT_EQ(rig_.Total("red", "2024-01"), 60 + 5);
  rig_.Transfer("red", "web", 24, 2 * kKiB);
  rig_.Set(Utc("2024-01-01", 8h));
  Must(rig_.SetPrices("", {{"core", "24"}}));
  rig_.Set(Utc("2024-01-01", 12h));
  Must(rig_.SetPrices("red", {{"core", ""}}));
  rig_.Set(Utc("2024-01-05"));
  EXPECT_EQ(rig_.Total("red", "2024-01-01"), 60 + 600 + 12 + 5 + 3 * 7);
}

TEST_F(Bills, ASizeWithAPriceReplacesItsCoresAndMemory) {
  auto recipe = Named<v1::ServerTemplate>("game");
  for (const int size : {1, 2}) recipe.mutable_spec()->add_sizes()->set_instance_size(size);
  Must(rig_.Commit([&](core::Transaction& txn) { return txn.Create(recipe); }));
  EXPECT_ERROR(rig_.SetPrices("", {{"size/game/3", "1"}}), kInvalidArgument, "no size");
  EXPECT_ERROR(rig_.SetPrices("", {{"size/other/1", "1"}}), kNotFound, "other");
  Must(rig_.SetPrices("", {{"core", "100"}, {"memory", "10"}, {"size/game/1", "40"}}));

  rig_.Hold("default", "vm", {{"cores", 1}, {"memory_bytes", kGiB}, {"size/game/1", 1}});
  rig_.Set(Utc("2024-01-01", 12h));
  rig_.Hold("default", "vm", {{"cores", 2}, {"memory_bytes", 2 * kGiB}, {"size/game/2", 1}});
  rig_.Set(Utc("2024-01-02"));
  Must(rig_.SetPrices("", {{"size/game/2", "0"}}));
  rig_.Set(Utc("2024-01-03"));
  EXPECT_EQ(rig_.Total("default", "2024-01-01"), 20 + 100 + 10);
  EXPECT_EQ(rig_.Total("default", "2024-01-02"), 0);
}

TEST_F(Bills, GrowthIsPaidForOnceItExists) {
  Must(rig_.SetPrices("", {{"core", "100"}, {"memory", "10"}}));
  rig_.Hold("default", "vm",
            {{"cores", 4}, {"pending_cores", 3}, {"memory_bytes", 2 * kGiB}, {"pending_memory_bytes", kGiB}});
  rig_.Set(Utc("2024-01-02"));
  rig_.Hold("default", "vm", {{"cores", 4}, {"memory_bytes", 2 * kGiB}});
  rig_.Set(Utc("2024-01-03"));
  EXPECT_EQ(rig_.Total("default", "2024-01-01"), 110);
  EXPECT_EQ(rig_.Total("default", "2024-01-02"), 420);
  const v1::Bill bill = Must(rig_.Bill("default", "2024-01-01"));
  EXPECT_THAT(bill.lines(),
              testing::Contains(testing::AllOf(testing::Property(&v1::Bill::Line::item, "running"),
                                               testing::Property(&v1::Bill::Line::quantity, 1.0))));
}

TEST_F(Bills, AllProjectsAndAProjectsNumberAreRefusedTogether) {
  v1::ListBillsRequest request;
  request.set_all_projects(true);
  request.set_project_number(1);
  core::Reader reader(rig_.cloud(), core::Caller::LocalAdministrator());
  EXPECT_ERROR(billing::ListBills(reader, request), kInvalidArgument, "not both");
}

TEST_F(Bills, AResourceOfNoProjectIsPaidByWhoeverItNames) {
  rig_.AddProject("red");
  Must(rig_.SetPrices("", {{"core", "24"}, {"nic-1000", "48"}}));
  rig_.Hold<v1::Host>("", "n1", {{"default/nic_mbps/1000", 1}, {"default/cores", 8}});
  rig_.Set(Utc("2024-01-01", 3h));
  rig_.Hold<v1::Host>("", "n1", {{"red/nic_mbps/1000", 1}});
  rig_.Set(Utc("2024-01-03"));
  rig_.FoldAll();
  EXPECT_EQ(rig_.Total("default", "2024"), 3 * 8 + 3 * 2);
  EXPECT_EQ(rig_.Total("red", "2024"), 45 * 2);
}

TEST_F(Bills, OutliveTheirProjectAndNeverPassToOneOfTheSameName) {
  rig_.AddProject("red");
  Must(rig_.SetPrices("red", {{"core", "24"}}));
  rig_.Hold("red", "web", {{"cores", 1}});
  rig_.Set(Utc("2024-01-01", 5h));
  rig_.Delete("red", "web");
  rig_.Delete<v1::Project>("", "red");
  rig_.Set(Utc("2024-01-01", 6h));
  EXPECT_EQ(rig_.Total("red", "2024"), 5);
  EXPECT_ERROR(rig_.Bill("red", "2024", "", Tenant("red")), kNotFound, "red");

  rig_.AddProject("red");
  rig_.Hold("red", "other", {{"cores", 1}});
  rig_.Set(Utc("2024-02-02"));
  rig_.FoldAll();
  const v1::Bill successor = Must(rig_.Bill("red", "2024", "", Tenant("red", v1::VIEWER)));
  EXPECT_EQ(successor.total(), 0);
  EXPECT_THAT(successor.lines(), testing::Each(testing::Property(&v1::Bill::Line::name, "other")));
  std::vector<std::string> rows;
  const v1::ListBillsResponse all = rig_.AllBills("2024", v1::ListBillsRequest::MONTH);
  for (const v1::Bill& bill : all.bills())
    rows.push_back(fmt::format("{} #{} {}", bill.first_day(), bill.project_number(), bill.total()));
  EXPECT_THAT(rows, testing::ElementsAre("2024-02-01 #1 0", "2024-02-01 #3 0", "2024-01-01 #1 0",
                                         "2024-01-01 #2 5", "2024-01-01 #3 0"));
}

TEST_F(Bills, FoldingLeavesOneRecordForADayAndNoBillMovesMeanwhile) {
  Must(rig_.SetPrices("", {{"core", "1440"}}));
  for (int minute = 0; minute < 400; ++minute) {
    rig_.Set(Utc("2024-01-01", minute * 1min));
    rig_.Hold("default", "web", {{"cores", 1 - minute % 2}});
  }
  rig_.Set(Utc("2024-01-03"));
  std::atomic<bool> done = false;
  const std::jthread folder([&] {
    while (rig_.ExpireSome(rig_.Now())) rig_.FoldSome();
    rig_.FoldAll();
    done = true;
  });
  while (!done) ASSERT_EQ(rig_.Total("default", "2024-01"), 200);
  EXPECT_EQ(rig_.Total("default", "2024-01"), 200);
  EXPECT_EQ(rig_.CountKeys("ledger/") + rig_.CountKeys("metered/"), 0);
  EXPECT_EQ(rig_.CountKeys("billing/slices/"), 1);
}

TEST_F(Bills, AClockThatWentBackChargesNothingForEver) {
  Must(rig_.SetPrices("", {{"core", "24"}}));
  rig_.Set(Utc("2024-01-02", 1h));
  rig_.Hold("default", "web", {{"cores", 1}});
  rig_.Set(Utc("2024-01-01", 23h));
  rig_.Delete("default", "web");
  rig_.Set(Utc("2024-03-01"));
  EXPECT_EQ(rig_.Total("default", "2024"), 0);
}

TEST_F(Bills, HugeFiguresAreExactOrRefused) {
  Must(rig_.SetPrices("", {{"hdd", "1000000000"}}));
  rig_.Hold("default", "vast", {{"hdd_bytes", (int64_t{1} << 60) + kGiB}});
  rig_.Set(Utc("2024-02-01"));
  EXPECT_EQ(rig_.Total("default", "2024-01-07"), 1'073'741'825'000'000'000);
  EXPECT_ERROR(rig_.Bill("default", "2024-01"), kOutOfRange, "shorter range");
}

TEST_F(Bills, BadInputIsRefusedByName) {
  for (const char* price :
       {"-1", "+1", "1e3", "1,5", "ten", "1000000001", "99999999999999999999", ".5", "1.2.3"})
    EXPECT_ERROR(rig_.SetPrices("", {{"traffic", price}, {"core", "1"}}), kInvalidArgument, "from 0 to")
        << price;
  EXPECT_ERROR(rig_.SetPrices("", {{"core", "1.000"}}), kInvalidArgument, "whole number");
  EXPECT_ERROR(rig_.SetPrices("", {{"traffic", "0.0000001"}}), kInvalidArgument, "6 decimal places");
  EXPECT_ERROR(rig_.SetPrices("", {{"cpu", "1"}}), kInvalidArgument, "use one of core, memory");
  EXPECT_ERROR(rig_.SetPrices("", {}), kInvalidArgument, "empty");
  EXPECT_ERROR(rig_.SetPrices("nobody", {{"core", "1"}}), kNotFound, "nobody");
  EXPECT_EQ(rig_.CountKeys("billing/prices/"), 0);

  for (const char* date : {"24", "2024-2", "2024-02-30", "1999", "2024' OR 1"})
    EXPECT_ERROR(rig_.Bill("default", date), kInvalidArgument, "not a date") << date;
  EXPECT_ERROR(rig_.Bill("default", "2024-02", "2024-01-31"), kInvalidArgument, "before the start");
  EXPECT_ERROR(rig_.Bill("default", "2020", "2030"), kInvalidArgument, "ten years");
  EXPECT_OK(rig_.Bill("default", "2020", "2029"));
  EXPECT_ERROR(rig_.Bill("default", "", "2024"), kInvalidArgument, "needs a start");
  EXPECT_ERROR(rig_.Bill("default", "2024", "", Tenant("red")), kNotFound, "default");
}

}  // namespace
}  // namespace tutti
