#include "cloud/iam/iam_fixture.h"
#include "tutti/records/iam.pb.h"

namespace tutti::iam {
namespace {

constexpr const char* kPassword = "correct horse";

class LoginsTest : public IamTest {
 protected:
  template <class Request, class Result>
  StatusOr<Result> Await(void (Logins::*call)(const core::Caller&, const Request&,
                                              const Logins::Done<Result>&),
                         const core::Caller& caller, const Request& request) {
    const auto result = std::make_shared<std::promise<StatusOr<Result>>>();
    (logins_.*call)(caller, request, [result](StatusOr<Result> got) { result->set_value(std::move(got)); });
    return result->get_future().get();
  }

  StatusOr<v1::IssuedToken> Accept(const std::string& code, const std::string& password = kPassword) {
    v1::AcceptInvitationRequest request;
    request.set_code(code);
    request.set_password(password);
    return Await(&Logins::AcceptInvitation, {}, request);
  }

  StatusOr<v1::IssuedToken> Login(const std::string& account, const std::string& password,
                                  const std::string& peer = "192.0.2.1") {
    v1::LoginRequest request;
    request.set_account(account);
    request.set_password(password);
    return Await(&Logins::Login, {.peer = peer}, request);
  }

  StatusOr<v1::Account> SetPassword(const core::Caller& caller, const std::string& current,
                                    const std::string& next) {
    v1::SetPasswordRequest request;
    request.set_account("ada");
    request.set_current_password(current);
    request.set_new_password(next);
    return Await(&Logins::SetPassword, caller, request);
  }

  Logins logins_{test_.cloud(), 1h};
  const std::string code_ = Must(Enrol("ada", "ada@example.org")).code();
};

TEST_F(LoginsTest, AnInvitationWorksOnce) {
  EXPECT_ERROR(Login("ada", ""), kUnauthenticated, "wrong account or password");
  EXPECT_ERROR(Accept(code_, "äöüäöüä"), kInvalidArgument, "at least 8 characters");
  EXPECT_EQ(Must(Present(Must(Accept(code_ + "\r\n")).token())).name, "ada");
  EXPECT_ERROR(Accept(code_), kUnauthenticated, "used");
  EXPECT_EQ(Must(Login("ADA@example.org", kPassword)).project(), "ada");

  core::Reader reader(test_.cloud(), core::Caller::System());
  EXPECT_THAT(Must(reader.GetPrivate<records::AccountPrivate>(AccountKey("ada"))).password_hash(),
              testing::StartsWith("$argon2id$"));
}

TEST_F(LoginsTest, AnInvitationExpires) {
  test_.clock().Advance(std::chrono::days(14));
  EXPECT_ERROR(Accept(code_), kUnauthenticated, "expired");
}

TEST_F(LoginsTest, AnUnknownAccountLooksLikeAWrongPassword) {
  ASSERT_OK(Accept(code_));
  EXPECT_ERROR(Login("ada", "wrong"), kUnauthenticated, "");
  EXPECT_EQ(Login("nobody", "wrong").status(), Login("ada", "wrong").status());
}

TEST_F(LoginsTest, GuessingIsSlowedWithoutLockingTheHolderOut) {
  ASSERT_OK(Accept(code_));
  for (int i = 0; i < Logins::kGuessesPerAccount; ++i) {
    EXPECT_OK(Login("ada", kPassword));
    EXPECT_ERROR(Login("ada", "wrong"), kUnauthenticated, "");
  }
  EXPECT_ERROR(Login("Ada", kPassword), kResourceExhausted, "try again in");
  EXPECT_OK(Login("ada", kPassword, "192.0.2.2"));
  test_.clock().Advance(1min);
  EXPECT_OK(Login("ada", kPassword));
}

TEST_F(LoginsTest, ANewPasswordNeedsTheOldAndEndsOtherSessions) {
  const std::string here = Must(Accept(code_)).token();
  const std::string elsewhere = Must(Login("ada", kPassword)).token();
  EXPECT_ERROR(SetPassword(Must(Present(here)), "", "battery staple"), kPermissionDenied, "current_password");
  ASSERT_OK(SetPassword(Must(Present(here)), kPassword, "battery staple"));
  EXPECT_OK(Present(here));
  EXPECT_ERROR(Present(elsewhere), kUnauthenticated, "revoked");
  EXPECT_ERROR(Login("ada", kPassword), kUnauthenticated, "");
  EXPECT_OK(Login("ada", "battery staple"));
}

TEST_F(LoginsTest, AnAdministratorSetsAndResetsPasswords) {
  EXPECT_ERROR(SetPassword(As("ada"), "", kPassword), kFailedPrecondition, "invitation");
  ASSERT_OK(SetPassword(core::Caller::LocalAdministrator(), "", kPassword));
  EXPECT_ERROR(Accept(code_), kUnauthenticated, "");
  EXPECT_OK(Login("ada", kPassword));

  v1::InviteAccountRequest reset;
  reset.set_name("ada");
  const std::string code = Must(Ask(ResetAccount, reset)).code();
  EXPECT_ERROR(Login("ada", kPassword), kUnauthenticated, "");
  EXPECT_OK(Accept(code));
}

TEST(PasswordPoolTest, RefusesWorkRatherThanQueueItWithoutEnd) {
  std::promise<void> release;
  PasswordPool pool;
  Status posted;
  const std::shared_future<void> released = release.get_future();
  for (size_t i = 0; i < 2 * PasswordPool::kMaxBacklog && posted.ok(); ++i) {
    posted = pool.Post([released] { released.wait(); });
  }
  release.set_value();
  EXPECT_ERROR(posted, kUnavailable, "try again");
}

TEST(RateLimiterTest, RegainsAttemptsOneByOneEvenAfterTheClockIsSetBack) {
  AdjustableClock clock;
  RateLimiter limiter(clock, "knocks", 2, 1h);
  EXPECT_OK(limiter.Take("a"));
  EXPECT_OK(limiter.Take("a"));
  clock.Advance(-1000h);
  EXPECT_ERROR(limiter.Take("a"), kResourceExhausted, "too many knocks; try again in 1h");
  EXPECT_OK(limiter.Take("b"));
  clock.Advance(1h);
  EXPECT_OK(limiter.Take("a"));
  EXPECT_ERROR(limiter.Take("a"), kResourceExhausted, "");
}

TEST(RateLimiterTest, AnIpv6NetworkIsOneAddress) {
  EXPECT_EQ(AddressKey("2001:db8::1"), AddressKey("2001:db8::2"));
  EXPECT_NE(AddressKey("2001:db8::1"), AddressKey("2001:db8:0:1::1"));
  EXPECT_NE(AddressKey("::ffff:192.0.2.1"), AddressKey("::ffff:192.0.2.2"));
}

}  // namespace
}  // namespace tutti::iam
