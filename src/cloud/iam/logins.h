// The calls that hash a password. They run on a small pool of their own, behind rate limits.
//
// An attempt is charged before it is queued and refunded if the password was right. The limits are per
// address, per account from one address, and, far more generously, per account: a guesser at one address
// cannot lock the account's holder out at another.
#pragma once

#include <functional>

#include "cloud/core/cloud.h"
#include "cloud/iam/passwords.h"
#include "cloud/iam/rate_limiter.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::iam {

// Thread-safe. Each call returns at once; `done` runs before that or later on the pool.
class Logins {
 public:
  template <class T>
  using Done = std::function<void(StatusOr<T>)>;

  // How many wrong passwords one address may send for one account, before it gets one more try a minute.
  static constexpr int kGuessesPerAccount = 5;

  Logins(core::Cloud& cloud, Duration token_lifetime);

  void Login(const core::Caller& caller, const v1::LoginRequest& request, const Done<v1::IssuedToken>& done);
  void AcceptInvitation(const core::Caller& caller, const v1::AcceptInvitationRequest& request,
                        const Done<v1::IssuedToken>& done);
  void SetPassword(const core::Caller& caller, const v1::SetPasswordRequest& request,
                   const Done<v1::Account>& done);

  // Checks a password and gives the hash for SignUp. The caller limits the rate.
  void HashNewPassword(const std::string& password, const Done<std::string>& done);

  // Waits for the running calls and drops the queued ones.
  void Stop() { pool_.Stop(); }

 private:
  class Charges;

  template <class T>
  void Attempt(const core::Caller& caller, std::string_view target, std::function<StatusOr<T>()> work,
               const Done<T>& done);

  StatusOr<v1::IssuedToken> CheckLogin(core::Caller caller, const v1::LoginRequest& request);
  StatusOr<v1::IssuedToken> UseInvitation(core::Caller caller, const v1::AcceptInvitationRequest& request);
  StatusOr<v1::Account> ChangePassword(const core::Caller& caller, const v1::SetPasswordRequest& request);

  core::Cloud& cloud_;
  const Duration token_lifetime_;
  RateLimiter by_address_;
  RateLimiter by_address_and_account_;
  RateLimiter by_account_;
  PasswordPool pool_;  // Last, so that it ends first.
};

}  // namespace tutti::iam
