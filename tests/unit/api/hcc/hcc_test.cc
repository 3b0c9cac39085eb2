#include "api/hcc/agent/call_limit.h"
#include "api/hcc/os_name.h"
#include "testing/status.h"

namespace tutti::api::hcc {
namespace {

// Runs `innermost` while `depth` calls of the project "red" are in flight.
Status WithCallsInFlight(AgentCallLimit& limit, int depth, const std::function<Status()>& innermost) {
  if (depth == 0) return innermost();
  return limit.Run("red", [&] { return WithCallsInFlight(limit, depth - 1, innermost); });
}

TEST(AgentCallLimitTest, OnlyTheBusyProjectIsRefusedAndOnlyWhileItIsBusy) {
  constexpr int kMost = AgentCallLimit::kMostPerProject;
  AgentCallLimit limit;
  const auto answer = [] { return OkStatus(); };
  EXPECT_ERROR(WithCallsInFlight(limit, kMost + 1, answer), kUnavailable, "project red");
  EXPECT_OK(WithCallsInFlight(limit, kMost, [&] { return limit.Run("blue", answer); }));
  EXPECT_OK(WithCallsInFlight(limit, kMost, answer));
}

TEST(OsName, OnlyTheDefaultProjectIsLeftOut) {
  v1::Server server;
  server.mutable_spec()->set_image("default/os");
  EXPECT_EQ(OsOf(server), "os");
  server.mutable_spec()->set_image("lab/os");
  EXPECT_EQ(OsOf(server), "lab/os");
}

}  // namespace
}  // namespace tutti::api::hcc
