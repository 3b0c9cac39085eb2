#include "cloud/core/fixture.h"
#include "cloud/core/layout.h"
#include "cloud/core/update_mask.h"

namespace tutti::test {
namespace {

using ::testing::ElementsAre;

TEST_F(Engine, CreationFillsInTheMetadataAndIgnoresTheCallers) {
  Toy wanted = MakeToy("a");
  wanted.mutable_metadata()->set_uid("mine");
  wanted.mutable_metadata()->set_owner("toy/other");
  wanted.mutable_status()->set_mood("forged");
  const Toy toy = Must(Create(wanted));
  EXPECT_EQ(toy.metadata().project(), "default");
  EXPECT_EQ(toy.metadata().uid().size(), 36);
  EXPECT_EQ(toy.metadata().owner() + toy.status().mood(), "");
  EXPECT_TRUE(core::IsReady(toy));
  EXPECT_ERROR(Create(wanted), kAlreadyExists, "toy default/a already exists");
}

TEST_F(Engine, ANumberIsNeverReused) {
  const int64_t first = Must(Create(MakeToy("a"))).metadata().number();
  ASSERT_OK(Delete(ToyKey("a")));
  EXPECT_GT(Must(Create(MakeToy("a"))).metadata().number(), first);
}

TEST_F(Engine, NamesAndMetadataHaveLimits) {
  for (const char* name : {"-a", "a-", "a_b", "a/b", "a b"})
    EXPECT_ERROR(Create(MakeToy(name)), kInvalidArgument, "letters, digits and hyphens");
  EXPECT_OK(Create(MakeToy(std::string(63, 'a'))));
  EXPECT_ERROR(Create(MakeToy(std::string(64, 'a'))), kInvalidArgument, "the limit is 63");
  Toy toy = MakeToy("a");
  for (int index = 0; index < 65; ++index)
    (*toy.mutable_metadata()->mutable_labels())[std::to_string(index)] = "";
  EXPECT_ERROR(Create(toy), kInvalidArgument, "65 labels");
  toy = MakeToy("a");
  (*toy.mutable_metadata()->mutable_annotations())["a"] = std::string(size_t{256} * 1024, 'x');
  EXPECT_ERROR(Create(toy), kInvalidArgument, "256 KiB");
  EXPECT_ERROR(Create(MakeToy("a", "", "green")), kNotFound, "project \"green\"");
}

TEST_F(Engine, TheVersionFollowsUsersAndTheGenerationFollowsTheSpec) {
  Must(Create(MakeToy("a")));
  const core::Key key = ToyKey("a");
  EXPECT_EQ(Must(Update<Toy>(key, [](Toy& toy) { toy.mutable_metadata()->set_display_name("A"); }))
                .metadata()
                .generation(),
            1);
  EXPECT_EQ(
      Must(Update<Toy>(key, [](Toy& toy) { toy.mutable_spec()->set_cores(1); })).metadata().generation(), 2);
  EXPECT_EQ(Must(Update<Toy>(key, [](Toy&) {})).metadata().version(), 3);
  ASSERT_OK(Commit([&](core::Transaction& txn) {
    return txn.Amend<Toy>(
        key, [](Toy& toy, core::PrivatePart&) { return toy.mutable_status()->set_mood("glad"), OkStatus(); });
  }));
  const auto remove = [&](int64_t version) {
    return Commit([&](core::Transaction& txn) { return txn.Delete(key, {version}).status(); });
  };
  EXPECT_ERROR(remove(2), kAborted, "has version 3, not 2");
  EXPECT_OK(remove(3));
}

TEST_F(Engine, FieldOptionsHold) {
  Must(Create(MakeToy("a", "colour: 'red'", "red")));
  EXPECT_ERROR(Update<Toy>(ToyKey("a", "red"), [](Toy& toy) { toy.mutable_spec()->clear_colour(); }),
               kInvalidArgument, "spec.colour cannot be changed");
  EXPECT_ERROR(Create(MakeToy("b", "shared: true", "red"), Tenant("red")), kPermissionDenied,
               "set spec.shared");
}

TEST_F(Engine, ASecretIsSealedKeptAndNeverReturned) {
  EXPECT_EQ(Must(Create(MakeToy("a", "password: 'hunter2'"))).spec().password(), "");
  EXPECT_EQ(
      Must(Update<Toy>(ToyKey("a"), [](Toy& toy) { toy.mutable_spec()->set_cores(1); })).spec().password(),
      "");
  EXPECT_EQ(Must(Get<Toy>(ToyKey("a"))).spec().password(), "");
  for (const store::Entry& entry : Must(cloud().store().Scan(store::Range::Prefix("")))) {
    EXPECT_EQ(entry.value.find("hunter2"), std::string::npos) << entry.key;
  }
  EXPECT_EQ(Must(reader_.GetWithSecrets<Toy>(ToyKey("a"))).spec().password(), "hunter2");
}

TEST_F(Engine, ARecordKeepsFieldsThatThisReleaseDoesNotKnow) {
  Must(Create(MakeToy("a")));
  const std::string key = core::layout::Record(ToyKey("a"));
  const std::string future =
      "\xFA\x3F\x06"
      "future";  // Field 1023.
  ASSERT_OK(cloud().store().Commit({.writes = {{key, Must(reader_.Read(key)).value_or("") + future}}}));
  Must(Update<Toy>(ToyKey("a"), [](Toy& toy) { toy.mutable_spec()->set_cores(1); }));
  EXPECT_THAT(Must(reader_.Read(key)).value_or(""), ::testing::HasSubstr(future));
}

TEST_F(Engine, AClaimHasOneHolderAndGoesWithIt) {
  Must(Create(MakeToy("a", "serial: 'x' colour: 'red'")));
  Must(Create(MakeToy("b", "colour: 'red'")));
  EXPECT_ERROR(Create(MakeToy("c", "serial: 'x'")), kAlreadyExists, "serial x is taken");
  EXPECT_THAT(Must(reader_.FindIndexed("toy.colour", "red")), ElementsAre(ToyKey("a"), ToyKey("b")));
  ASSERT_OK(Delete(ToyKey("a")));
  Must(Create(MakeToy("c", "serial: 'x'")));
  EXPECT_EQ(Must(reader_.FindClaim("toy.serial", "x")), ToyKey("c"));
}

TEST_F(Engine, AnotherTenantsResourceLooksLikeAMissingOne) {
  const Status missing = Get<Toy>(ToyKey("a", "red"), Tenant("blue")).status();
  const Status unreferable = Create(MakeToy("b", "needs: 'red/a'", "blue"), Tenant("blue")).status();
  Must(Create(MakeToy("a", "", "red")));
  EXPECT_ERROR(missing, kNotFound, "");
  EXPECT_EQ(Get<Toy>(ToyKey("a", "red"), Tenant("blue")).status(), missing);
  EXPECT_EQ(Delete(ToyKey("a", "red"), Tenant("blue")), missing);
  EXPECT_EQ(Create(MakeToy("b", "needs: 'red/a'", "blue"), Tenant("blue")).status(), unreferable);
  EXPECT_TRUE(Must(core::Reader(cloud(), Tenant("blue")).ListAll<Toy>()).empty());
  EXPECT_ERROR(Delete(ToyKey("a", "red"), Tenant("red", v1::VIEWER)), kPermissionDenied, "role editor");
}

TEST_F(Engine, OnlyASharedResourceMayBeUsedFromAnotherProject) {
  Must(Create(MakeToy("open", "shared: true", "red")));
  Must(Create(MakeToy("own", "", "red")));
  core::Caller both = Tenant("blue");
  both.roles["red"] = v1::VIEWER;
  EXPECT_OK(Create(MakeToy("a", "needs: 'red/open'", "blue"), Tenant("blue")));
  EXPECT_ERROR(Delete(ToyKey("open", "red"), Tenant("blue")), kPermissionDenied, "");
  EXPECT_ERROR(Delete(ToyKey("open", "red"), Tenant("red")), kFailedPrecondition,
               "in use by another project");
  EXPECT_ERROR(Create(MakeToy("b", "copy_of: 'red/own'", "blue"), both), kPermissionDenied, "not shared");
  both.roles["red"] = v1::EDITOR;
  EXPECT_OK(Create(MakeToy("b", "copy_of: 'red/own'", "blue"), both));
  EXPECT_ERROR(Create(MakeToy("c", "needs: 'red/own'", "blue"), both), kPermissionDenied, "not shared");
}

TEST_F(Engine, PagesCoverASelectionExactlyOnce) {
  for (int index = 0; index < 9; ++index) {
    Toy toy = MakeToy("t" + std::to_string(index));
    (*toy.mutable_metadata()->mutable_labels())["odd"] = index % 2 == 1 ? "yes" : "no";
    Must(Create(toy));
  }
  std::vector<std::string> names;
  core::ListOptions options{.label_selector = "odd != yes, odd, !other", .page_size = 2};
  do {
    const core::Page page = Must(reader_.ListAny(Toy::descriptor(), options));
    for (const core::Resource& item : page.items) names.push_back(item.metadata().name());
    options.page_token = page.next_page_token;
  } while (!options.page_token.empty());
  EXPECT_THAT(names, ElementsAre("t0", "t2", "t4", "t6", "t8"));
  EXPECT_ERROR(reader_.ListAny(Toy::descriptor(), {.page_token = "abc"}), kInvalidArgument, "page_token");
  EXPECT_ERROR(reader_.ListAny(Toy::descriptor(), {.label_selector = "a b"}), kInvalidArgument, "selector");
}

TEST_F(Engine, AScanInPagesVisitsEachKeyOnceUntilItIsStopped) {
  ASSERT_OK(Commit([](core::Transaction& txn) {
    for (const char* key : {"test/a", "test/b", "test/c", "test/d"}) txn.Put(key, std::string("x"));
    return OkStatus();
  }));
  const auto keys_through = [&](const std::string& last) {
    std::vector<std::string> keys;
    const auto note = [&](const store::Entry& entry) -> StatusOr<bool> {
      keys.push_back(entry.key);
      return entry.key != last;
    };
    EXPECT_TRUE(reader_.ScanInPages(store::Range::Prefix("test/"), 2, note).ok());
    return keys;
  };
  EXPECT_THAT(keys_through(""), ElementsAre("test/a", "test/b", "test/c", "test/d"));
  EXPECT_THAT(keys_through("test/c"), ElementsAre("test/a", "test/b", "test/c"));
}

TEST_F(Engine, AnUnreadableRecordHidesNoOtherAndIsReported) {
  Must(Create(MakeToy("a")));
  ASSERT_OK(cloud().store().Commit({.writes = {{core::layout::Record(ToyKey("b")), "\xFF\xFF"}}}));
  EXPECT_EQ(Must(reader_.List<Toy>("")).size(), 1);
  EXPECT_ERROR(Get<Toy>(ToyKey("b")), kDataLoss, "unreadable");
  EXPECT_FALSE(runner().Diagnose().healthy());
}

TEST(PrivateParts, KeepTheirBytesIfOnlyTheOrderOfAMapDiffers) {
  const auto with_label = [](const std::string& key, const std::string& value) {
    v1::Metadata one;
    (*one.mutable_labels())[key] = value;
    return one.SerializeAsString();
  };
  const std::string first = with_label("a", "1");
  const std::string second = with_label("b", "2");
  for (const std::string& stored : {first + second, second + first}) {
    core::PrivatePart part;
    part.bytes() = stored;
    auto decoded = part.As<v1::Metadata>();
    part.Set(decoded);
    EXPECT_EQ(part.bytes(), stored);
    (*decoded.mutable_labels())["a"] = "3";
    part.Set(decoded);
    EXPECT_NE(part.bytes(), stored);
  }
}

TEST(UpdateMask, ReplacesWhatItNamesAndKeepsWhatCannotBeReadBack) {
  const auto apply = [](const std::string& wanted,
                        const std::vector<std::string>& paths) -> StatusOr<std::string> {
    Toy stored = MakeToy("a", "cores: 1 colour: 'red' password: 'p' serial: 's'");
    RETURN_IF_ERROR(core::ApplyUpdateMask(MakeToy("a", wanted), paths, stored));
    return fmt::format("{} {} {} {}", stored.spec().cores(), stored.spec().colour(), stored.spec().password(),
                       stored.spec().serial());
  };
  EXPECT_EQ(Must(apply("cores: 2", {})), "2 red p s");
  EXPECT_EQ(Must(apply("cores: 2", {"spec.serial"})), "1 red p ");
  EXPECT_EQ(Must(apply("cores: 2", {"*"})), "2 red p ");
  EXPECT_EQ(Must(apply("", {"spec.password"})), "1 red  s");
  EXPECT_ERROR(apply("", {"spec.nothing"}), kInvalidArgument, "does not have");
  EXPECT_ERROR(apply("", {"status.mood"}), kInvalidArgument, "read-only");
}

}  // namespace
}  // namespace tutti::test
