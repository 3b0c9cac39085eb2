// The committer, quotas, request ids and the ledger.
#include <latch>
#include <numeric>
#include <random>

#include "base/master_key.h"
#include "cloud/core/audit.h"
#include "cloud/core/fixture.h"
#include "cloud/core/projects.h"
#include "cloud/core/quota.h"
#include "cloud/core/requests.h"

namespace tutti::test {
namespace {

using ::testing::ElementsAre;

struct NoRefusals final : core::RefusalLog {
  void Append(const v1::Event& /*event*/) override {}
  std::vector<v1::Event> Recent() const override { return {}; }
};

// Creates one-core toys in `red`, in turn through each of the clouds, all at once. Returns how many succeed.
int CreateInParallel(const std::vector<core::Cloud*>& clouds, int count) {
  std::latch finished(count);
  std::atomic<int> created = 0;
  for (int index = 0; index < count; ++index) {
    clouds[index % clouds.size()]->Submit(
        Tenant("red"),
        [index](core::Transaction& txn) {
          return txn.Create(MakeToy(fmt::format("t{}", index), "cores: 1", "red")).status();
        },
        [&](const Status& status) {
          EXPECT_TRUE(status.ok() || absl::IsResourceExhausted(status)) << status;
          created += status.ok() ? 1 : 0;
          finished.count_down();
        });
  }
  finished.wait();
  return created;
}

TEST_F(Engine, TwoDaemonsTogetherCannotOverrunAQuota) {
  const auto second =
      Must(core::Cloud::Open(cloud().store(), clock(), cloud().sealer(), {.host_name = "second"}));
  core::RegisterProjects(second->kinds());
  RegisterToys(second->kinds(), false);
  EXPECT_EQ(CreateInParallel({&cloud(), second.get()}, 40), 10);
  EXPECT_EQ(Must(reader_.List<Toy>("red")).size(), 10);
}

TEST_F(Engine, MoreRulesThanFitOneTransactionAllCommit) {
  Must(Update<v1::Project>(core::KeyFor<v1::Project>("", "red"),
                           [](v1::Project& red) { red.mutable_spec()->clear_quota(); }));
  EXPECT_EQ(CreateInParallel({&cloud()}, 300), 300);
  EXPECT_EQ(Must(reader_.List<Toy>("red")).size(), 300);
}

TEST_F(Engine, ARuleRunsAgainIfWhatItReadHasChanged) {
  int runs = 0;
  ASSERT_OK(Commit([&](core::Transaction& txn) -> Status {
    ASSIGN_OR_RETURN(const auto seen, txn.Read("test/a"));
    if (++runs == 1) RETURN_IF_ERROR(cloud().store().Commit({.writes = {{"test/a", "theirs"}}}));
    txn.Put("test/b", seen.value_or("nothing"));
    return OkStatus();
  }));
  EXPECT_EQ(Must(reader_.Read("test/b")), "theirs");
}

TEST_F(Engine, AGuardProtectsAScanThatCameBeforeIt) {
  int runs = 0;
  ASSERT_OK(Commit([&](core::Transaction& txn) -> Status {
    ASSIGN_OR_RETURN(const auto seen, txn.ScanPrefix("test/set/"));
    if (++runs == 1)
      RETURN_IF_ERROR(cloud().store().Commit({.writes = {{"test/set/a", ""}, {"guard/set", ""}}}));
    txn.Put("test/count", std::to_string(seen.size()));
    return txn.Guard("set");
  }));
  EXPECT_EQ(Must(reader_.Read("test/count")), "1");
}

TEST_F(Engine, AFailedRuleLeavesNothing) {
  const std::vector<std::string> before = KeysUnder("");
  EXPECT_ERROR(Commit([](core::Transaction& txn) {
                 RETURN_IF_ERROR(txn.Create(MakeToy("a", "cores: 6", "red")));
                 return txn.Create(MakeToy("b", "cores: 6", "red")).status();
               }),
               kResourceExhausted, "cores is exceeded: 6 wanted, 4 of 10 free");
  EXPECT_EQ(KeysUnder(""), before);
}

TEST_F(Engine, AProjectOverItsQuotaCanStillShrink) {
  Must(Create(MakeToy("a", "cores: 8", "red")));
  const core::Key red = core::KeyFor<v1::Project>("", "red");
  const auto limit = [](const std::string& name) {
    return [name](v1::Project& project) { (*project.mutable_spec()->mutable_quota())[name] = 2; };
  };
  EXPECT_ERROR(Update<v1::Project>(red, limit("cores"), Tenant("red", v1::OWNER)), kPermissionDenied,
               "spec.quota");
  EXPECT_ERROR(Update<v1::Project>(red, limit("cpus")), kInvalidArgument, "use one of cores");
  Must(Update<v1::Project>(red, limit("cores")));
  EXPECT_OK(Update<Toy>(ToyKey("a", "red"), [](Toy& toy) { toy.mutable_spec()->set_cores(5); }));
  EXPECT_EQ(Must(core::RemainingQuota(reader_, "red", "cores")), 0);
}

TEST_F(Engine, UsageAndTheLedgerAgreeWithAModelUnderRandomChanges) {
  std::mt19937 random(7);
  std::map<std::string, int64_t> model;
  const auto total = [&] {
    return std::accumulate(model.begin(), model.end(), int64_t{0},
                           [](int64_t sum, const auto& toy) { return sum + toy.second; });
  };
  for (int round = 0; round < 200; ++round) {
    const std::string name = fmt::format("t{}", random() % 6);
    const auto cores = static_cast<int64_t>(random() % 6);
    if (cores == 0) {
      ASSERT_EQ(Delete(ToyKey(name, "red")).ok(), model.erase(name) == 1);
      continue;
    }
    const bool exists = model.contains(name);
    const bool fits = total() - (exists ? model[name] : 0) + cores <= 10;
    const auto result =
        exists ? Update<Toy>(ToyKey(name, "red"), [&](Toy& toy) { toy.mutable_spec()->set_cores(cores); })
               : Create(MakeToy(name, fmt::format("cores: {}", cores), "red"));
    ASSERT_EQ(result.ok(), fits) << result.status();
    if (fits) model[name] = cores;
  }
  EXPECT_EQ(Must(core::RemainingQuota(reader_, "red", "cores")), 10 - total());

  // What bills are read from outlives the audit log.
  while (Must(Commit([](core::Transaction& txn) { return core::ExpireEvents(txn, txn.now() + 1s); }))) {
  }
  EXPECT_TRUE(KeysUnder("ledger/").empty());
  int64_t metered = 0;
  for (const std::string& key : KeysUnder("metered/")) {
    records::LedgerEntry entry =
        Must(reader_.ReadMessage<records::LedgerEntry>(key)).value_or(records::LedgerEntry());
    metered += (*entry.mutable_footprint_after())["cores"] - (*entry.mutable_footprint_before())["cores"];
  }
  EXPECT_EQ(metered, total());
}

TEST_F(Engine, ARepeatedRequestReturnsTheFirstResultForADay) {
  const auto send = [&](const Toy& request, const core::Caller& caller) {
    return Commit(
        [&](core::Transaction& txn) {
          return core::RunOnce(txn, "id-1", request, [&]() -> StatusOr<std::string> {
            ASSIGN_OR_RETURN(const Toy toy, txn.Create(request));
            return toy.metadata().uid();
          });
        },
        caller);
  };
  const Toy request = MakeToy("a", "", "red");
  const std::string first = Must(send(request, Tenant("red")));
  EXPECT_EQ(Must(send(request, Tenant("red"))), first);
  EXPECT_ERROR(send(MakeToy("b", "", "red"), Tenant("red")), kInvalidArgument, "different request");
  EXPECT_ERROR(send(request, Tenant("blue")), kNotFound, "project");

  const auto sweep = [&] {
    Must(Commit([](core::Transaction& txn) { return core::ExpireRequests(txn, ""); }));
  };
  sweep();
  EXPECT_EQ(KeysUnder("request/").size(), 1);
  clock().Advance(25h);
  sweep();
  EXPECT_ERROR(send(request, Tenant("red")), kAlreadyExists, "");
}

TEST_F(Engine, TheAuditLogSaysWhoChangedWhatAndPages) {
  Must(Create(MakeToy("a", "", "red"), Tenant("red")));
  Must(Create(MakeToy("a", "", "blue")));
  Must(Update<Toy>(ToyKey("a", "red"), [](Toy& toy) { toy.mutable_spec()->set_password("hunter2"); }));
  core::Reader viewer(cloud(), Tenant("red", v1::VIEWER));
  v1::ListEventsRequest request;
  request.set_project("red");
  request.set_page_size(2);
  std::vector<std::string> lines;
  do {
    const v1::ListEventsResponse page = Must(core::ListEvents(viewer, NoRefusals(), request));
    for (const v1::Event& event : page.events())
      lines.push_back(
          fmt::format("{} {} {} {}", event.actor(), event.action(), event.name(), event.detail()));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  EXPECT_THAT(lines,
              ElementsAre("(admin) update a spec.password", "user-of-red create a ", "(admin) create red "));
  request.set_project("blue");
  EXPECT_ERROR(core::ListEvents(viewer, NoRefusals(), request), kNotFound, "blue");
}

TEST_F(Engine, AStoreOfANewerFormatOrAnotherKeyIsRefused) {
  EXPECT_ERROR(core::Cloud::Open(cloud().store(), clock(), core::Sealer(std::string(32, 'k')), {}),
               kFailedPrecondition, "sealing key");
  ASSERT_OK(cloud().store().Commit({.writes = {{"meta/format", std::to_string(core::kStoreFormat + 1)}}}));
  EXPECT_ERROR(core::Cloud::Open(cloud().store(), clock(), cloud().sealer(), {}), kFailedPrecondition,
               fmt::format("has format {}", core::kStoreFormat + 1));
}

TEST_F(Engine, ALinkIsGoodForOnePurposeUntilItExpires) {
  const std::string ticket = cloud().links().Sign("upload", "volume/a", clock().Now() + 1h);
  EXPECT_EQ(Must(cloud().links().Check("upload", ticket)), "volume/a");
  EXPECT_ERROR(cloud().links().Check("download", ticket), kPermissionDenied, "not valid");
  for (const std::string& forged : {"A" + ticket.substr(1), ticket + "A", std::string(), std::string("..")}) {
    EXPECT_ERROR(cloud().links().Check("upload", forged), kPermissionDenied, "not valid");
  }
  clock().Advance(2h);
  EXPECT_ERROR(cloud().links().Check("upload", ticket), kPermissionDenied, "expired");
}

TEST_F(Engine, TheKeyFileIsPrivate) {
  const Path file = folder() / "secret.key";
  EXPECT_ERROR(ReadMasterKey(file, false), kFailedPrecondition, "missing");
  const std::string sealed = core::Sealer(Must(ReadMasterKey(file, true))).Seal("secret", "here");
  EXPECT_EQ(Must(core::Sealer(Must(ReadMasterKey(file, false))).Unseal(sealed, "here")), "secret");
  EXPECT_FALSE(core::Sealer(Must(ReadMasterKey(file, false))).Unseal(sealed, "elsewhere").ok());
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms(0600));
  std::filesystem::permissions(file, std::filesystem::perms(0644));
  EXPECT_ERROR(ReadMasterKey(file, false), kFailedPrecondition, "chmod 600");
}

}  // namespace
}  // namespace tutti::test
