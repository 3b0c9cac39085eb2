#include "drivers/net/host_checks.h"

#include "drivers/net/helpers.h"

namespace tutti::net {
namespace {

constexpr const char* kAcceptIn =
    R"([{"match":{"op":"==","left":{"meta":{"key":"iifname"}},"right":"tt*"}},{"accept":null}])";
constexpr const char* kAcceptOut =
    R"([{"match":{"op":"==","left":{"meta":{"key":"oifname"}},"right":{"set":["br0","tt*"]}}},{"accept":null}])";
constexpr const char* kRejectAll = R"([{"counter":{"packets":0,"bytes":0}},{"reject":{"type":"icmpx"}}])";
constexpr const char* kDropSome =
    R"([{"match":{"op":"in","left":{"ct":{"key":"state"}},"right":"invalid"}},{"drop":null}])";

std::vector<Check> Blockers(const std::string& table, const std::string& chain, const std::string& policy,
                            const std::vector<std::string>& rules) {
  std::string json =
      fmt::format(R"({{"nftables":[{{"metainfo":{{}}}},{{"table":{{"family":"ip","name":"{}"}}}},)"
                  R"({{"chain":{{"name":"{}","hook":"forward","policy":"{}"}}}})",
                  table, chain, policy);
  for (const std::string& rule : rules)
    json += fmt::format(R"(,{{"rule":{{"chain":"{}","expr":{}}}}})", chain, rule);
  return FindForwardingBlockers(nft::ParseListing(json + "]}").value(), "tt*");
}

TEST(HostFirewall, ADropPolicyNeedsExceptionsBothWays) {
  const std::vector<Check> docker = Blockers("filter", "FORWARD", "drop", {kAcceptIn});
  ASSERT_EQ(docker.size(), 1U);
  EXPECT_EQ(docker[0].result, Check::Result::kProblem);
  EXPECT_THAT(docker[0].cure, HasSubstr("iptables -I FORWARD -o tt+ -j ACCEPT"));
  EXPECT_THAT(Blockers("filter", "FORWARD", "drop", {kAcceptIn, kAcceptOut}), IsEmpty());
}

TEST(HostFirewall, AFinalRejectCountsButAConditionalDropDoesNot) {
  EXPECT_THAT(Blockers("filter", "forward", "accept", {kDropSome}), IsEmpty());
  const std::vector<Check> firewalld = Blockers("firewalld", "filter_FORWARD", "accept", {kRejectAll});
  ASSERT_EQ(firewalld.size(), 1U);
  EXPECT_THAT(firewalld[0].cure, HasSubstr("--zone=trusted --add-interface=tt+"));
  EXPECT_THAT(Blockers("firewalld", "filter_FORWARD", "accept", {kAcceptIn, kRejectAll}), IsEmpty());
}

TEST(HostFirewall, ReadsLegacyIptables) {
  const std::string dropping = "*filter\n:FORWARD DROP [0:0]\n";
  EXPECT_EQ(FindLegacyForwardingBlockers(dropping, "tt*").size(), 1U);
  EXPECT_THAT(FindLegacyForwardingBlockers(
                  dropping + "-A FORWARD -i tt+ -j ACCEPT\n-A FORWARD -o tt+ -j ACCEPT\n", "tt*"),
              IsEmpty());
  EXPECT_THAT(FindLegacyForwardingBlockers("*filter\n:FORWARD ACCEPT [0:0]\n", "tt*"), IsEmpty());
}

TEST(NftListing, SurvivesShapesThatItDoesNotKnow) {
  EXPECT_FALSE(nft::ParseListing("Error: no").ok());
  const auto tables =
      nft::ParseListing(R"({"nftables":[7,{},{"table":3},{"rule":{"expr":[null,"x",{"match":[]}]}}]})");
  ASSERT_TRUE(tables.ok());
  EXPECT_THAT(FindForwardingBlockers(*tables, "tt*"), IsEmpty());
}

TEST(NftSyntax, TextCannotEscapeItsString) {
  EXPECT_EQ(nft::Term("a\"},{\\\n").json(), R"("a\u0022},{\u005c\u000a")");
}

}  // namespace
}  // namespace tutti::net
