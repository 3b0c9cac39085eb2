// From words to requests: dispatch, help, and the flags that come from fields.
#include "cli/frame/command_line.h"

#include <set>

#include "cli/commands/commands.h"
#include "cli/fixture.h"
#include "cli/frame/help.h"

namespace tutti::cli {
namespace {

using CommandLineTest = CliTest;

// This is what tells the author of a new kind that a field clashes with a flag, or lacks its comment.
TEST_F(CommandLineTest, EveryCommandHasHelpAndDistinctFlags) {
  std::set<std::string> names;
  for (const Entry& entry : AllEntries()) {
    SCOPED_TRACE(NameOf(entry));
    EXPECT_TRUE(names.insert(NameOf(entry)).second);
    Command command = entry.make();
    EXPECT_NE(command.summary, "");
    for (const Flag& flag : command.flags) EXPECT_NE(flag.help, "") << flag.name;
    command.operands.clear();
    EXPECT_OK(ParseArguments(command, {}));
  }
  EXPECT_THAT(names,
              ::testing::IsSupersetOf({"tutti vm stop", "tutti floating-ip list", "tutti catalog-entry watch",
                                       "tutti member add", "tutti volume cancel"}));
}

TEST_F(CommandLineTest, HelpComesFromTheProtoFilesAndNeedsNoDaemon) {
  EXPECT_EQ(TuttiLine("vm stop --help"), 0);
  EXPECT_THAT(out_, AllOf(HasSubstr("tutti vm stop NAME..."), HasSubstr("--timeout DURATION"),
                          HasSubstr(CommentOf(MethodNamed("StopVm")))));
  EXPECT_EQ(TuttiLine("help vm"), 0);
  EXPECT_THAT(out_, HasSubstr("launch"));
  EXPECT_EQ(TuttiLine(""), 2);
  EXPECT_THAT(err_, HasSubstr("security-group"));
  EXPECT_TRUE(daemon_.dialled.empty());
}

TEST_F(CommandLineTest, MistakesGetAHintAndStatusTwo) {
  const std::map<std::string, std::string> hints = {
      {"volmue list", "did you mean \"volume\""},
      {"vms list", "did you mean \"vm\""},
      {"list vm", "the noun comes first"},
      {"vm rm a", "did you mean \"delete\""},
      {"vm stop a --forse", "did you mean \"--force\""},
      {"vm stop", "NAME is missing"},
      {"vm get a b", "too many arguments"},
      {"vm stop a --timeout", "--timeout needs a value"},
      {"vm list -o xml", "table, json, yaml"},
      {"volume create a --size 1G --size 2G", "--size is given twice"},
      {"vm create a --no-tpm=99999999999999999999", "true or false"},
      {"vm ssh a ls -al", "put -- before"}};
  for (const auto& [line, hint] : hints) {
    EXPECT_EQ(TuttiLine(line), 2) << line;
    EXPECT_THAT(err_, HasSubstr(hint));
  }
}

TEST_F(CommandLineTest, GlobalFlagsStandAnywhere) {
  On("StopVm", {ResourceText("web", "UPDATING")});
  size_t call = 0;
  for (const char* line : {"--project lab --no-wait -o json vm stop web --force --timeout 1m30s",
                           "vm -p lab stop --force --output=json web --no-wait --timeout=90",
                           "-ojson vm stop --timeout 90s --force --no-wait --project=lab -- web"}) {
    ASSERT_EQ(TuttiLine(line), 0) << err_;
    EXPECT_EQ(Sent("StopVm", call++), "project: 'lab' name: 'web' force: true timeout_seconds: 90");
    EXPECT_THAT(out_, HasSubstr("\"observed_generation\": \"1\""));
  }
}

TEST_F(CommandLineTest, FlagsFillTheSpec) {
  On("CreateVm", {ResourceText("web", "READY")});
  ASSERT_EQ(Tutti({"vm", "create", "web", "--memory", "1.5G", "--volume", "a,b", "--volumes", "c",
                   "--restart-policy", "on-failure", "--no-tpm", "--tablet", "--label", "note=a=b,c",
                   "--hostname=", "--user-data", File("data", "\xff\r\n")}),
            0)
      << err_;
  EXPECT_EQ(
      Sent("CreateVm"),
      "vm { metadata { name: 'web' labels { key: 'note' value: 'a=b,c' } } spec { memory_bytes: 1610612736 "
      "volumes: 'a' volumes: 'b' volumes: 'c' user_data: '\\377\\r\\n' restart_policy: ON_FAILURE tpm: false "
      "tablet: true } }");
}

TEST_F(CommandLineTest, NestedMessagesAreListsOfPairs) {
  On("CreateSecurityGroup", {ResourceText("web", "READY")});
  ASSERT_EQ(TuttiLine("security-group create web --ingress protocol=tcp,ports=80,443,cidr=10.0.0.0/8 "
                      "--ingress same-group"),
            0)
      << err_;
  EXPECT_THAT(
      Sent("CreateSecurityGroup"),
      HasSubstr("ingress { protocol: TCP ports: '80,443' cidr: '10.0.0.0/8' } ingress { same_group: true }"));
}

TEST_F(CommandLineTest, BadValuesNameTheFlagAndSendNothing) {
  const std::map<std::string, std::string> errors = {
      {"volume create a --size 10X", "--size: \"10X\" has the unknown unit"},
      {"vm create a --cores two", "--cores: \"two\" is not a whole number"},
      {"vm create a --cores 99999999999", "out of range"},
      {"vm create a --os beos", "not one of linux, windows"},
      {"vm create a --label x", "not KEY=VALUE"},
      {"vm create a --hostname \xff", "not UTF-8"},
      {"vm create a --user-data /missing", "/missing"},
      {"vm stop a --timeout 500ms", "whole number of seconds"},
      {"volume create a --source volum=b", "did you mean \"volume\""},
      {"volume create", "NAME is missing"}};
  for (const auto& [line, error] : errors) {
    EXPECT_EQ(TuttiLine(line), 1) << line;
    EXPECT_THAT(err_, HasSubstr(error));
  }
  EXPECT_TRUE(daemon_.calls.empty());
}

TEST_F(CommandLineTest, KeysComeFromFilesOrAsPasted) {
  On("CreateAccount", {ResourceText("ada", "READY")});
  const std::string key(kPublicKey);
  ASSERT_EQ(Tutti({"account", "create", "ada", "--ssh-key", File("id.pub", "\xEF\xBB\xBF" + key + " a,b\r\n"),
                   "--ssh-key", key + "\n"}),
            0)
      << err_;
  EXPECT_THAT(Sent("CreateAccount"), HasSubstr(fmt::format("ssh_keys: '{0} a,b' ssh_keys: '{0}'", key)));
}

TEST_F(CommandLineTest, APrivateKeyIsNeitherSentNorEchoed) {
  const std::string key =
      "-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0\n-----END OPENSSH PRIVATE KEY-----\n";
  for (const std::string& value : {key, File("id", key)}) {
    EXPECT_EQ(Tutti({"vm", "create", "web", "--ssh-key", value}), 1);
    EXPECT_THAT(err_, AllOf(HasSubstr("private key"), Not(HasSubstr("c2VjcmV0"))));
  }
  EXPECT_EQ(Tutti({"vm", "create", "web", key}), 2);
  EXPECT_THAT(err_, Not(HasSubstr("c2VjcmV0")));
  EXPECT_TRUE(daemon_.calls.empty());
}

TEST_F(CommandLineTest, UpdateEditsWhatIsThereAndRetriesALostRace) {
  On("GetVm", {"metadata { name: 'web' version: 1 } spec { volumes: ['a', 'b'] }",
               "metadata { name: 'web' version: 2 labels { key: 'theirs' } } spec { volumes: ['a', 'b', 'x'] "
               "ports: 'p' }"});
  On("UpdateVm", {Aborted("the version differs"), ResourceText("web", "READY")});
  ASSERT_EQ(
      TuttiLine("vm update web --add-volume c --add-volume b --remove-volume a --label ours=1 --clear port"),
      0)
      << err_;
  EXPECT_EQ(Sent("UpdateVm", 1),
            "vm { metadata { name: 'web' labels { key: 'ours' value: '1' } labels { key: 'theirs' value: '' "
            "} version: 2 } "
            "spec { volumes: 'b' volumes: 'x' volumes: 'c' } } "
            "update_mask { paths: 'metadata.labels' paths: 'spec.ports' paths: 'spec.volumes' }");
  EXPECT_EQ(TuttiLine("vm update web --remove-volume z"), 1);
  EXPECT_THAT(err_, HasSubstr("\"z\" is not among its volumes"));
  EXPECT_EQ(TuttiLine("vm update web"), 1);
  EXPECT_THAT(err_, HasSubstr("nothing to change"));
}

}  // namespace
}  // namespace tutti::cli
