// Waiting for results, and a daemon that goes away.
#include "cli/fixture.h"

namespace tutti::cli {
namespace {

class WaitingTest : public CliTest {
 protected:
  WaitingTest() {
    On("CreateVolume", {ResourceText("a", "CREATING")});
    On("DeleteVolume", {ResourceText("a", "DELETING")});
  }

  static std::string Seen(std::string_view phase, std::string_view status = "") {
    return EventText("MODIFIED", "volume", ResourceText("a", phase, "", status));
  }
};

TEST_F(WaitingTest, AnOlderSteadyStateDoesNotEndTheWait) {
  const std::string stale = ReplaceAll(Seen("READY"), "observed_generation: 2", "observed_generation: 1");
  On("WatchVolumes",
     {Answer({stale, "type: SYNCED", Seen("FAILED", "reason: 'the disk is full'")}, OkStatus())});
  EXPECT_EQ(TuttiLine("volume create a"), 1);
  EXPECT_EQ(err_, "Error: volume a failed: the disk is full\n");
}

TEST_F(WaitingTest, ProgressIsOnlyForATerminal) {
  const std::string halfway =
      Seen("CREATING", "operation { progress { stage: 'downloading' done_bytes: 512 total_bytes: 1024 } }");
  On("WatchVolumes", {Answer({halfway, Seen("READY")}, OkStatus())});
  EXPECT_EQ(TuttiLine("volume create a"), 0);
  EXPECT_EQ(err_, "");
  shows_progress_ = true;
  EXPECT_EQ(TuttiLine("volume create a"), 0);
  EXPECT_THAT(err_, HasSubstr("volume a: downloading 50% of 1 KiB"));
}

TEST_F(WaitingTest, NoWaitAndDryRunOnlyMakeTheCall) {
  EXPECT_EQ(TuttiLine("volume create a --no-wait"), 0);
  EXPECT_EQ(TuttiLine("volume create a --dry-run"), 0);
  EXPECT_THAT(daemon_.calls, ElementsAre("CreateVolume", "CreateVolume"));
}

TEST_F(WaitingTest, DeleteWaitsUntilItIsGoneOrReplaced) {
  const std::string replaced = ReplaceAll(Seen("CREATING"), "uid-a", "another");
  for (const std::string& last :
       {std::string("type: SYNCED"), EventText("DELETED", "volume", ""), replaced}) {
    On("WatchVolumes", {Answer({last}, Internal("waited too long"))});
    EXPECT_EQ(TuttiLine("volume delete a"), 0) << err_;
    EXPECT_EQ(out_, "Deleted volume a\n");
  }
  On("WatchVolumes", {Seen("FAILED", "reason: 'busy'")});
  EXPECT_EQ(TuttiLine("volume delete a"), 1);
  EXPECT_THAT(err_, HasSubstr("busy"));
}

TEST_F(WaitingTest, CancelSucceedsWhenTheWorkEndsAsFailed) {
  On("CancelVolume", {ResourceText("a", "CREATING")});
  On("WatchVolumes", {Seen("FAILED", "reason: 'cancelled'")});
  EXPECT_EQ(TuttiLine("volume cancel a"), 0) << err_;
}

TEST_F(WaitingTest, OneFailureAmongSeveralNamesStopsNoOther) {
  On("DeleteVolume", {NotFound("volume x does not exist"), ResourceText("a", "DELETING")});
  On("WatchVolumes", {"type: SYNCED"});
  EXPECT_EQ(TuttiLine("volume delete x a"), 1);
  EXPECT_EQ(out_, "Deleted volume a\n");
  EXPECT_EQ(err_, "Error: volume x does not exist\n");
  EXPECT_NE(SentRequestId("DeleteVolume", 0), SentRequestId("DeleteVolume", 1));
}

TEST_F(WaitingTest, ARestartOfTheDaemonIsRiddenOutWithTheSameRequestId) {
  daemon_.absences = 1;
  On("CreateVolume", {Unavailable("lost"), ResourceText("a", "CREATING")});
  On("WatchVolumes", {Answer({Seen("CREATING")}, Unavailable("lost")), Seen("READY")});
  EXPECT_EQ(TuttiLine("volume create a"), 0) << err_;
  EXPECT_NE(SentRequestId("CreateVolume", 0), "");
  EXPECT_EQ(SentRequestId("CreateVolume", 0), SentRequestId("CreateVolume", 1));
  EXPECT_EQ(daemon_.dialled.size(), 4);
}

TEST_F(WaitingTest, AChangeWithoutARequestIdIsNotRepeated) {
  On("Login", {Unavailable("lost")});
  EXPECT_EQ(Tutti({"login", "cloud", "--account", "ada", "--password-file", File("password", "x")}), 1);
  EXPECT_THAT(daemon_.calls, ElementsAre("Login"));
}

TEST_F(WaitingTest, DoctorFailsOnAProblemAndShowsTheCure) {
  On("Diagnose", {"findings { severity: PROBLEM subject: 'qemu' message: 'missing' cure: 'install it' }",
                  "healthy: true"});
  EXPECT_EQ(TuttiLine("doctor"), 1);
  EXPECT_THAT(out_, AllOf(HasSubstr("problem"), HasSubstr("install it")));
  EXPECT_EQ(TuttiLine("doctor"), 0);
}

}  // namespace
}  // namespace tutti::cli
