#include "cloud/core/watcher.h"

#include "cloud/core/fixture.h"

namespace tutti::test {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> Drain(core::Watcher& watcher) {
  std::vector<std::string> lines;
  while (const std::optional<core::WatchEvent> event = Must(watcher.Next())) {
    lines.push_back(v1::EventType_Name(event->type) +
                    (event->resource ? " " + event->resource->metadata().name() : ""));
  }
  return lines;
}

TEST_F(Engine, AWatchShowsWhatExistsAndThenWhatItsCallerMaySeeChange) {
  Must(Create(MakeToy("old", "", "red")));
  v1::WatchRequest request;
  request.set_all_projects(true);
  std::atomic<int> wakes = 0;
  const auto watcher =
      Must(core::Watcher::Start(cloud(), Tenant("red"), Toy::descriptor(), request, [&] { ++wakes; }));
  EXPECT_THAT(Drain(*watcher), ElementsAre("ADDED old", "SYNCED"));

  // A client that does not read is woken once, and later gets each resource once.
  for (int cores = 1; cores <= 5; ++cores)
    Must(Update<Toy>(ToyKey("old", "red"), [&](Toy& toy) { toy.mutable_spec()->set_cores(cores); }));
  Must(Create(MakeToy("theirs", "", "blue")));
  Must(Create(MakeToy("new", "", "red")));
  EXPECT_EQ(wakes, 1);
  EXPECT_THAT(Drain(*watcher), ElementsAre("MODIFIED old", "ADDED new"));

  ASSERT_OK(Delete(ToyKey("theirs", "blue")));
  ASSERT_OK(Delete(ToyKey("old", "red")));
  Must(Create(MakeToy("old", "", "red")));
  Eventually("the second wake", [&] { return wakes == 2; });
  EXPECT_THAT(Drain(*watcher), ElementsAre("DELETED old", "ADDED old"));
}

TEST_F(Engine, AnotherTenantsProjectCannotBeWatched) {
  v1::WatchRequest request;
  request.set_project("blue");
  for (const char* name : {"", "a"}) {
    request.set_name(name);
    EXPECT_ERROR(core::Watcher::Start(cloud(), Tenant("red"), Toy::descriptor(), request, [] {}), kNotFound,
                 "blue");
  }
}

}  // namespace
}  // namespace tutti::test
