#include "cloud/iam/iam_fixture.h"
#include "cloud/iam/token_sweeper.h"

namespace tutti::iam {
namespace {

class TokensTest : public IamTest {
 protected:
  TokensTest() { Must(Enrol("ada")); }

  Status Suspend(bool suspended) {
    return test_.Commit([&](core::Transaction& txn) { return SetSuspended(txn, "ada", suspended); }).status();
  }
};

TEST_F(TokensTest, OnlyTheExactSecretCounts) {
  const std::string token = Must(TokenFor("ada")).token();
  EXPECT_EQ(Must(Present(token)).name, "ada");
  const std::string stem = token.substr(0, token.rfind('_') + 1);
  for (const std::string& wrong :
       {token + "0", stem, stem + std::string(64, '0'), std::string("tutti_../_x")}) {
    EXPECT_ERROR(Present(wrong), kUnauthenticated, "unknown") << wrong;
  }
}

TEST_F(TokensTest, Expires) {
  const std::string token = Must(TokenFor("ada", 3600)).token();
  test_.clock().Advance(30min);
  EXPECT_OK(Present(token));
  test_.clock().Advance(30min);
  EXPECT_ERROR(Present(token), kUnauthenticated, "expired at");
}

TEST_F(TokensTest, IsRefusedWhileTheAccountIsSuspended) {
  const std::string token = Must(TokenFor("ada")).token();
  ASSERT_OK(Suspend(true));
  EXPECT_ERROR(Present(token), kUnauthenticated, "suspended");
  ASSERT_OK(Suspend(false));
  EXPECT_OK(Present(token));
}

TEST_F(TokensTest, BelongsToItsAccountAlone) {
  ASSERT_OK(Enrol("eve"));
  const v1::IssuedToken token = Must(TokenFor("", 0, As("ada")));
  EXPECT_ERROR(TokenFor("ada", 0, As("eve")), kNotFound, "");
  EXPECT_ERROR(test_.Delete(TokenKey(token.name()), As("eve")), kNotFound, "");
  EXPECT_OK(test_.Delete(TokenKey(token.name()), As("ada")));
  EXPECT_ERROR(Present(token.token()), kUnauthenticated, "revoked");
}

TEST_F(TokensTest, ARevokedOneLeavesNoSuccessor) {
  const core::Caller in_flight = As("ada");
  ASSERT_OK(test_.Delete(TokenKey(in_flight.token)));
  EXPECT_ERROR(TokenFor("", 0, in_flight), kUnauthenticated, "revoked");
}

TEST_F(TokensTest, AnOperatorCannotBecomeSomebodyElse) {
  core::Caller outside_operator = Tenant("elsewhere");
  outside_operator.is_operator = true;
  EXPECT_FALSE(TokenFor("ada", 0, outside_operator).ok());
}

TEST_F(TokensTest, LifetimeIsBounded) {
  const int64_t two_years = std::chrono::days(730) / 1s;
  EXPECT_ERROR(TokenFor("", two_years, As("ada")), kInvalidArgument, "lifetime_seconds");
  EXPECT_OK(TokenFor("ada", two_years));
  EXPECT_ERROR(TokenFor("ada", -1), kInvalidArgument, "lifetime_seconds");
  EXPECT_ERROR(TokenFor("ada", std::numeric_limits<int64_t>::max()), kInvalidArgument, "lifetime_seconds");
}

TEST_F(TokensTest, CountIsBoundedButLoggingInAlwaysWorks) {
  const auto log_in = [&] {
    return Must(
        test_.Commit([](core::Transaction& txn) { return IssueLoginToken(txn, AccountKey("ada"), 1h); }));
  };
  const std::string oldest = log_in().token();
  for (size_t i = 0; i < kMaxTokensPerAccount; ++i) {
    EXPECT_OK(Present(oldest));
    ASSERT_OK(TokenFor("ada"));
    log_in();
  }
  EXPECT_ERROR(TokenFor("ada"), kResourceExhausted, "limit of 50");
  EXPECT_ERROR(Present(oldest), kUnauthenticated, "revoked");
}

TEST_F(TokensTest, DeadOnesAreSwept) {
  TokenSweeper sweeper(test_.cloud());
  const v1::IssuedToken brief = Must(TokenFor("ada", 60));
  const v1::IssuedToken lasting = Must(TokenFor("ada"));
  test_.clock().Advance(2min);
  sweeper.SweepAll();
  test_.WaitUntilGone(TokenKey(brief.name()));
  EXPECT_OK(Present(lasting.token()));

  v1::InviteAccountRequest reset;
  reset.set_name("ada");
  ASSERT_OK(Ask(ResetAccount, reset));
  EXPECT_ERROR(Present(lasting.token()), kUnauthenticated, "revoked");
  test_.WaitUntilGone(TokenKey(lasting.name()));
}

}  // namespace
}  // namespace tutti::iam
