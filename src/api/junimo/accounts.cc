#include "cloud/iam/accounts.h"

#include <google/protobuf/empty.pb.h>

#include "api/junimo/junimo.h"
#include "base/strings.h"
#include "junimohost/accounts/v1/account_manager.pb.h"

namespace tutti::api::junimo {
namespace {

namespace accounts = ::junimohost::accounts::v1;

// What is plainly wrong costs neither a hash nor one of the caller's sign-ups.
Status CheckSignUp(const accounts::CreateAccountRequest& request) {
  RETURN_IF_ERROR(core::CheckName(Trim(request.username()), "username"));
  if (Trim(request.email()).empty()) return InvalidArgument("email is required, such as name@example.org");
  return iam::CheckNewPassword(request.password());
}

MethodTable::AnyRule SignUpRule(std::string password_hash) {
  return
      [hash = std::move(password_hash)](core::Transaction& txn, const Message& any) -> StatusOr<std::string> {
        const auto& request = static_cast<const accounts::CreateAccountRequest&>(any);
        ASSIGN_OR_RETURN(const v1::Account account, txn.AsSystem([&] {
          return iam::SignUp(txn, request.username(), request.email(), hash);
        }));
        accounts::CreateAccountResponse response;
        response.set_account_id(account.metadata().number());
        return response.SerializeAsString();
      };
}

StatusOr<google::protobuf::Empty> DeleteAccount(core::Transaction& txn,
                                                const accounts::DeleteAccountRequest& request) {
  ASSIGN_OR_RETURN(const v1::Account account, GetAccountById(txn, request.account_id()));
  RETURN_IF_ERROR(
      txn.AsSystem([&] { return iam::DeleteAccount(txn, account.metadata().name(), {.force = true}); }));
  return google::protobuf::Empty();
}

}  // namespace

void AddAccountMethods(MethodTable& table, iam::Logins& logins, iam::RateLimiter* open_sign_up) {
  const auto create = [&table, &logins, open_sign_up](const std::shared_ptr<Call>& call,
                                                      const accounts::CreateAccountRequest& request) {
    Status allowed = CheckSignUp(request);
    if (allowed.ok() && open_sign_up != nullptr && !call->caller().administrator) {
      allowed = open_sign_up->Take(iam::AddressKey(call->caller().peer));
    }
    if (!allowed.ok()) return call->Finish(allowed);
    auto kept = std::make_shared<accounts::CreateAccountRequest>(request);
    kept->clear_password();
    logins.HashNewPassword(request.password(), [&table, call, kept](const StatusOr<std::string>& hash) {
      hash.ok() ? table.Mutate(call, kept, SignUpRule(*hash)) : call->Finish(hash.status());
    });
  };
  table
      .Async<accounts::CreateAccountRequest>(
          "junimohost.accounts.v1.AccountService.CreateAccount",
          open_sign_up != nullptr ? Permission::kAnyone : Permission::kAdministrator, create)
      .At("POST", "/v1/accounts")
      .Styled(kJson);
  table
      .Mutation<accounts::DeleteAccountRequest>("junimohost.accounts.v1.AccountService.DeleteAccount",
                                                Permission::kSignedIn, DeleteAccount)
      .At("DELETE", "/v1/accounts/{account_id}")
      .Styled(kJson);
}

StatusOr<v1::Account> GetAccountById(core::Reader& reader, int64_t id) {
  ASSIGN_OR_RETURN(v1::Account account, iam::GetAccountByNumber(reader, id));
  if (core::IsDeleting(account)) return NotFound("account number {} does not exist", id);
  return account;
}

}  // namespace tutti::api::junimo
