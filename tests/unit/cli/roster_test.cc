#include "cli/commands/roster.h"

#include "cli/fixture.h"

namespace tutti::cli {
namespace {

// A line for each person, or the error.
std::string People(std::string_view bytes, bool names_from_email = false, const std::string& encoding = "") {
  const StatusOr<Sheet> sheet = ReadSheet(bytes, RosterColumns(), encoding);
  const auto roster = sheet.ok() ? ReadRoster(*sheet, names_from_email) : sheet.status();
  if (!roster.ok()) return MessageOf(roster.status());
  std::string text;
  for (const auto& [line, request, problem] : *roster) {
    text += problem.ok() ? fmt::format("{}/{}/{}\n", request.name(), request.email(), request.display_name())
                         : fmt::format("line {}: {}\n", line, MessageOf(problem));
  }
  return text;
}

TEST(RosterTest, EverySavedFormGivesTheSamePeople) {
  for (const char* bytes :
       {"account,email,full name\nada,ada@x.org,Ada Lovelace\n007,jb@x.org,Zoë Bond\n",
        "\xEF\xBB\xBFsep=;\r\nUser Name;E-Mail;Name\r\nada;ada@x.org;Ada Lovelace\r\n007;jb@x.org;Zoë Bond",
        "Class of 2031,,\n,,\nEmail address (required),First name,Last name,Login,Grade,,\n"
        " ada@x.org , Ada , Lovelace , ada ,1,,\n\n,,,\njb@x.org,Zoë,Bond,007\n",
        "name\temail\tdisplay_name\rada\u00A0\tmailto:ada@x.org\tAda  Lovelace\r=\"007\"\tZoë "
        "<jb@x.org>\tZoë Bond\r",
        "\"account\",\"email\",\"full name\"\n# a remark\n\"ada\", \"ada@x.org\",\"Ada\nLovelace\"\n"
        "account,email,full name\n007,jb@x.org,Zoë Bond\n",
        "account;email;full name\nada;ada@x.org;Ada Lovelace\n007;jb@x.org;Zo\xEB Bond\n\x1A"}) {
    EXPECT_EQ(People(bytes), "ada/ada@x.org/Ada Lovelace\n007/jb@x.org/Zoë Bond\n") << bytes;
  }
}

TEST(RosterTest, TheLineBelowAMarkdownHeaderIsNobody) {
  EXPECT_EQ(People("| account | email |\n|:---|---|\n| ada | ada@x.org |\n"), "ada/ada@x.org/\n");
}

TEST(RosterTest, QuotesProtectSeparatorsAndQuotes) {
  EXPECT_EQ(People("account,full name\nada,\"King, \"\"Ada\"\"\"\n"), "ada//King, \"Ada\"\n");
}

TEST(RosterTest, AGuessAtTheEncodingIsNotedAndCanBeOverruled) {
  const std::string bytes = "account,full name\nyan,\xDF\xED\n";
  EXPECT_THAT(Must(ReadSheet(bytes, RosterColumns())).notes, ElementsAre(HasSubstr("Windows-1252")));
  EXPECT_EQ(People(bytes, false, "windows-1251"), "yan//Ян\n");
  EXPECT_THAT(People(bytes, false, "klingon"), HasSubstr("unknown encoding"));
}

TEST(RosterTest, PeoplesNamesBecomeAccountsOnlyOnRequest) {
  const std::string bytes = "Name,Email\nAda Lovelace,Ada.Lovelace@x.org\n";
  EXPECT_THAT(People(bytes), AllOf(HasSubstr("line 2"), HasSubstr("--names-from-email")));
  EXPECT_EQ(People(bytes, true), "ada-lovelace/Ada.Lovelace@x.org/Ada Lovelace\n");
}

TEST(RosterTest, ErrorsGiveTheLine) {
  EXPECT_THAT(People("account,full name\na,\"two\nlines\"\nA,b\n"),
              HasSubstr("line 4: \"A\" is on line 2 too"));
  EXPECT_THAT(People("account,email\n,a@x.org\n"), HasSubstr("line 2: the account's name is missing"));
  EXPECT_THAT(People("account,full name\na,King, Ada\n"), HasSubstr("line 2: 3 cells"));
  EXPECT_THAT(People("account,full name\na,\"Ada\nb,Bob\n"), HasSubstr("line 2: a quote"));
  EXPECT_THAT(People("login,username\na,b\n"), HasSubstr("line 1: the columns"));
  EXPECT_THAT(People("ada,ada@x.org\n"), HasSubstr("found no header"));
  EXPECT_THAT(People("account,email\n"), HasSubstr("nothing below the header"));
  EXPECT_THAT(People("PK\x03\x04"), HasSubstr("save it as CSV"));
}

using AccountImportTest = CliTest;

TEST_F(AccountImportTest, InvitationsAreShownEvenIfALaterRowFails) {
  On("ListAccounts", {""});
  On("EnrolAccount", {"", "", "account: 'ada' code: 'first-code'", AlreadyExists("bob was taken meanwhile")});
  EXPECT_EQ(Tutti({"account", "import", File("roster.csv", "name\nada\nbob\n")}), 1);
  EXPECT_THAT(out_, HasSubstr("first-code"));
  EXPECT_THAT(err_, HasSubstr("line 3: bob was taken"));
}

}  // namespace
}  // namespace tutti::cli
