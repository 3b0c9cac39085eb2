// A cloud with accounts and tokens, and the calls that their tests share.
#pragma once

#include <future>

#include "cloud/iam/accounts.h"
#include "cloud/iam/credentials.h"
#include "cloud/iam/logins.h"
#include "cloud/iam/tokens.h"
#include "testing/test_cloud.h"

namespace tutti::iam {

class IamTest : public testing::Test {
 protected:
  IamTest() {
    test_.cloud().kinds().Add(AccountRules());
    test_.cloud().kinds().Add(TokenRules());
    test_.Start();
  }

  template <class Rule, class Request>
  auto Ask(Rule rule, const Request& request, core::Caller caller = core::Caller::LocalAdministrator()) {
    return test_.Commit([&](core::Transaction& txn) { return rule(txn, request); }, std::move(caller));
  }

  StatusOr<v1::Invitation> Enrol(const std::string& name, const std::string& email = "") {
    v1::EnrolAccountRequest request;
    request.set_name(name);
    request.set_email(email);
    return Ask(EnrolAccount, request);
  }

  StatusOr<v1::IssuedToken> TokenFor(const std::string& account, int64_t seconds = 0,
                                     core::Caller caller = core::Caller::LocalAdministrator()) {
    v1::CreateTokenRequest request;
    request.set_account(account);
    request.set_lifetime_seconds(seconds);
    return Ask(CreateToken, request, std::move(caller));
  }

  StatusOr<core::Caller> Present(const std::string& token) {
    core::Reader reader(test_.cloud(), core::Caller());
    return Authenticate(reader, token);
  }

  // The account as it would arrive with a new token.
  core::Caller As(const std::string& account) { return Must(Present(Must(TokenFor(account)).token())); }

  TestCloud test_;
};

}  // namespace tutti::iam
