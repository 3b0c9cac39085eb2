// Which daemon a command goes to, and with which token.
#include "cli/client/endpoint.h"
#include "cli/fixture.h"

namespace tutti::cli {
namespace {

class ContextsTest : public CliTest {
 protected:
  ContextsTest() {
    On("Login", {"token: 'first-token' account: 'ada' project: 'home'"});
    On("ListVms", {""});
  }

  int LogIn(const std::string& address) {
    return Tutti(
        {"login", address, "--account", "ada", "--password-file", File("password", " pass word\r\n")});
  }

  // "ENDPOINT TOKEN" of a command.
  std::string Reaches(const std::string& flags = "") {
    daemon_.received.clear();
    if (TuttiLine("vm list " + flags) != 0) return err_;
    return daemon_.dialled.back().endpoint + " " + daemon_.dialled.back().token;
  }
};

TEST_F(ContextsTest, LoginSavesAPrivateContextWithItsProject) {
  EXPECT_EQ(Reaches(), "unix:/var/lib/tutti/api.sock ");
  ASSERT_EQ(LogIn("Cloud.example"), 0) << err_;
  EXPECT_EQ(Sent("Login"), "account: 'ada' password: ' pass word'");
  EXPECT_THAT(out_ + err_, Not(HasSubstr("first-token")));
  EXPECT_EQ(std::filesystem::status(folder_.path() / ".config/tutti/contexts.toml").permissions(),
            std::filesystem::perms(0600));
  EXPECT_EQ(Reaches(), "cloud.example:20180 first-token");
  EXPECT_EQ(Sent("ListVms"), "project: 'home'");
  ASSERT_EQ(TuttiLine("context list -o json"), 0);
  EXPECT_THAT(out_, AllOf(HasSubstr("ada@cloud.example:20180"), Not(HasSubstr("first-token"))));
  ASSERT_EQ(TuttiLine("context use --local"), 0);
  EXPECT_EQ(Reaches(), "unix:/var/lib/tutti/api.sock ");
}

TEST_F(ContextsTest, ASavedTokenGoesOnlyToItsOwnEndpoint) {
  ASSERT_EQ(LogIn("cloud.example"), 0);
  EXPECT_EQ(Reaches("--endpoint other.example"), "other.example:20180 ");
  EXPECT_EQ(Reaches("--endpoint other.example --context ada@cloud.example:20180"), "other.example:20180 ");
  EXPECT_EQ(Reaches("--endpoint https://cloud.example:20180/"), "cloud.example:20180 first-token");
  variables_["TUTTI_ENDPOINT"] = "unix:/run/x.sock";
  EXPECT_EQ(Reaches(), "unix:/run/x.sock ");
  EXPECT_EQ(Reaches("--context ada@cloud.example:20180"), "cloud.example:20180 first-token");
  variables_["TUTTI_TOKEN"] = "given\n";
  EXPECT_EQ(Reaches(), "unix:/run/x.sock given");
}

TEST_F(ContextsTest, LogoutKeepsATokenThatItCouldNotRevoke) {
  ASSERT_EQ(LogIn("cloud.example"), 0);
  On("Logout", {Internal("broken"), Unauthenticated("expired")});
  EXPECT_EQ(TuttiLine("logout"), 1);
  EXPECT_EQ(Reaches(), "cloud.example:20180 first-token");
  EXPECT_EQ(TuttiLine("logout"), 0);
  EXPECT_EQ(Reaches(), "cloud.example:20180 ");
}

TEST_F(ContextsTest, ErrorsRepeatNoSecret) {
  for (const char* line :
       {"login cloud --account ada --password hunter2", "login cloud --account ada --password=hunter2",
        "login cloud hunter2", "login cloud --account ada --password-file hunter2",
        "login https://ada:hunter2@cloud --account ada"}) {
    EXPECT_NE(TuttiLine(line), 0);
    EXPECT_THAT(err_, Not(HasSubstr("hunter2"))) << line;
  }
  File(".config/tutti/contexts.toml", "[contexts.a]\ntoken = hunter2\n");
  EXPECT_THAT(Reaches(), AllOf(HasSubstr("contexts.toml: line 2"), Not(HasSubstr("hunter2"))));
}

TEST_F(ContextsTest, NothingIsAskedWithoutATerminal) {
  EXPECT_EQ(TuttiLine("login cloud --account ada"), 1);
  EXPECT_THAT(err_, HasSubstr("--password-file"));
}

TEST(DaemonAddressTest, PlaintextIsOnlyForLoopback) {
  EXPECT_EQ(Must(DaemonAddress::Parse("http://127.0.0.1:99")).transport, DaemonAddress::kPlaintext);
  EXPECT_EQ(Must(DaemonAddress::Parse("[::1]")).ToString(), "[::1]:20180");
  EXPECT_EQ(Must(DaemonAddress::Parse("unix:///a/b")).ToString(), "unix:/a/b");
  EXPECT_ERROR(DaemonAddress::Parse("http://cloud.example:99"), kInvalidArgument, "not encrypted");
  EXPECT_ERROR(DaemonAddress::Parse("data/api.sock"), kInvalidArgument, "unix:PATH");
}

}  // namespace
}  // namespace tutti::cli
