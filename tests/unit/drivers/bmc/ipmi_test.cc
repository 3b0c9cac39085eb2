#include "base/files.h"
#include "base/strings.h"
#include "drivers/bmc/bmc.h"
#include "testing/status.h"

namespace tutti::bmc {
namespace {

TEST(BmcAddressTest, EachFormHasOneSpelling) {
  for (const auto& [text, spelling] : std::vector<std::pair<const char*, const char*>>{
           {" BMC-7.Example.org ", "bmc-7.example.org"},
           {"IPMI://192.0.2.5:623/", "ipmi://192.0.2.5"},
           {"redfish://192.0.2.5:8443/redfish/v1/", "https://192.0.2.5:8443"},
           {"http://[2001:DB8:0::5]/redfish/v1/Systems/System.Embedded.1",
            "http://[2001:db8::5]/redfish/v1/Systems/System.Embedded.1"},
           {"2001:db8::5", "[2001:db8::5]"}}) {
    EXPECT_EQ(Must(BmcAddress::Parse(text)).ToString(), spelling);
  }
  for (const char* bad : {"", "192.0.2", "-H", "a b", "host:0", "host:70000", "ssh://host",
                          "ipmi://host/redfish/v1/Systems/1", "https://host/other", "192.0.2.5/24"}) {
    EXPECT_FALSE(BmcAddress::Parse(bad).ok()) << bad;
  }
  EXPECT_THAT(MessageOf(BmcAddress::Parse("https://root:hunter2@host").status()),
              ::testing::Not(::testing::HasSubstr("hunter2")));
}

// Puts a script in ipmitool's place. It knows one cipher suite, and logs its arguments and its password.
class IpmiTest : public ::testing::Test {
 protected:
  IpmiTest() { setenv("PATH", folder_.path().c_str(), 1); }
  ~IpmiTest() override { setenv("PATH", path_.c_str(), 1); }

  // The suites that were tried, in order.
  std::string Connect(int suite_of_bmc) {
    const Path script = folder_.path() / "ipmitool";
    const Path log = folder_.path() / "log";
    std::filesystem::remove(log);
    EXPECT_OK(WriteFileAtomically(script, fmt::format(R"(#!/bin/sh
echo "$IPMI_PASSWORD $*" >> {}
case "$*" in *"-C {} "*) echo "Chassis Power is on" && exit ;; esac
echo "Error: Unable to establish IPMI v2 / RMCP+ session" >&2 && exit 1
)",
                                                      log.native(), suite_of_bmc)));
    std::filesystem::permissions(script, std::filesystem::perms::owner_all);
    const StatusOr<Session> session = NetworkConnector().Connect(access_, {});
    if (!session.ok()) return MessageOf(session.status());
    access_.known = session->bmc->knowledge();
    std::vector<std::string> suites;
    for (const std::string& line : Split(Trim(Must(ReadFile(log))), '\n')) {
      EXPECT_EQ(line.rfind("hunter2"), 0) << "the password belongs in the environment alone";
      suites.push_back(Words(line.substr(line.find("-C"))).at(1));
    }
    return Join(suites, " ");
  }

  const std::string path_ = std::getenv("PATH");
  TemporaryDirectory folder_ = Must(TemporaryDirectory::Make());
  Access access_{Must(BmcAddress::Parse("ipmi://127.0.0.1")), "admin", "hunter2"};
};

TEST_F(IpmiTest, TheStrongSuiteIsTriedFirstAndTheOneThatWorksIsRemembered) {
  EXPECT_EQ(Connect(3), "17 3");
  EXPECT_EQ(Connect(3), "3");
  EXPECT_EQ(Connect(17), "3 17");
  EXPECT_EQ(Connect(17), "17");
  EXPECT_THAT(Connect(0), ::testing::HasSubstr("neither cipher suite 17 nor 3"));
}

}  // namespace
}  // namespace tutti::bmc
