#include "api/native/iam_methods.h"

#include "api/native/standard_methods.h"
#include "cloud/iam/accounts.h"
#include "cloud/iam/credentials.h"
#include "cloud/iam/members.h"
#include "cloud/iam/tokens.h"

namespace tutti::api {
namespace {

void AddAccountMethods(MethodTable& table) {
  constexpr Permission kAdministrator = Permission::kAdministrator;
  AddStandardMethods<v1::Account>(table);
  table
      .Mutation<v1::DeleteRequest>(
          "tutti.v1.AccountService.DeleteAccount", kAdministrator,
          [](core::Transaction& txn, const v1::DeleteRequest& request) {
            return iam::DeleteAccount(txn, request.name(), {request.version(), request.force()});
          })
      .At("DELETE", "/tutti/v1/accounts/{name}");
  table
      .Mutation<v1::EnrolAccountRequest>("tutti.v1.AccountService.EnrolAccount", kAdministrator,
                                         iam::EnrolAccount)
      .At("POST", "/tutti/v1/accounts:enrol", "*");
  table
      .Mutation<v1::InviteAccountRequest>("tutti.v1.AccountService.InviteAccount", kAdministrator,
                                          iam::InviteAccount)
      .At("POST", "/tutti/v1/accounts/{name}:invite", "*");
  table
      .Mutation<v1::InviteAccountRequest>("tutti.v1.AccountService.ResetAccount", kAdministrator,
                                          iam::ResetAccount)
      .At("POST", "/tutti/v1/accounts/{name}:reset", "*");

  const auto set_suspended = [](bool suspended) {
    return [suspended](core::Transaction& txn, const v1::ActionRequest& request) {
      return iam::SetSuspended(txn, request.name(), suspended);
    };
  };
  table
      .Mutation<v1::ActionRequest>("tutti.v1.AccountService.SuspendAccount", kAdministrator,
                                   set_suspended(true))
      .At("POST", "/tutti/v1/accounts/{name}:suspend", "*");
  table
      .Mutation<v1::ActionRequest>("tutti.v1.AccountService.ResumeAccount", kAdministrator,
                                   set_suspended(false))
      .At("POST", "/tutti/v1/accounts/{name}:resume", "*");
}

// Registers a call that hashes a password, and so answers from another pool.
template <class Request, class Response>
Method& AddPasswordMethod(MethodTable& table, std::string_view name, Permission permission,
                          iam::Logins& logins,
                          void (iam::Logins::*run)(const core::Caller&, const Request&,
                                                   const iam::Logins::Done<Response>&)) {
  return table.Async<Request>(
      name, permission, [&logins, run](const std::shared_ptr<Call>& call, const Request& request) {
        (logins.*run)(call->caller(), request,
                      [call](const StatusOr<Response>& result) { call->Reply(result); });
      });
}

void AddAuthMethods(MethodTable& table, iam::Logins& logins) {
  AddPasswordMethod(table, "tutti.v1.AuthService.Login", Permission::kAnyone, logins, &iam::Logins::Login)
      .At("POST", "/tutti/v1/auth:login", "*");
  AddPasswordMethod(table, "tutti.v1.AuthService.AcceptInvitation", Permission::kAnyone, logins,
                    &iam::Logins::AcceptInvitation)
      .At("POST", "/tutti/v1/auth:acceptInvitation", "*");
  AddPasswordMethod(table, "tutti.v1.AuthService.SetPassword", Permission::kSignedIn, logins,
                    &iam::Logins::SetPassword)
      .At("POST", "/tutti/v1/auth:setPassword", "*");
  table
      .Mutation<v1::LogoutRequest>(
          "tutti.v1.AuthService.Logout", Permission::kSignedIn,
          [](core::Transaction& txn, const v1::LogoutRequest&) -> StatusOr<v1::LogoutResponse> {
            RETURN_IF_ERROR(iam::RevokeCallersToken(txn));
            return v1::LogoutResponse();
          })
      .At("POST", "/tutti/v1/auth:logout", "*");
  table
      .Query<v1::WhoAmIRequest>("tutti.v1.AuthService.WhoAmI", Permission::kSignedIn,
                                [](const core::Reader& reader, const v1::WhoAmIRequest&) {
                                  return iam::DescribeCaller(reader.caller());
                                })
      .At("GET", "/tutti/v1/auth");
}

}  // namespace

void AddIamMethods(MethodTable& table, iam::Logins& logins) {
  AddAccountMethods(table);
  AddAuthMethods(table, logins);

  AddStandardMethods<v1::Token>(table);
  table
      .Mutation<v1::CreateTokenRequest>("tutti.v1.TokenService.CreateToken", Permission::kSignedIn,
                                        iam::CreateToken)
      .At("POST", "/tutti/v1/tokens", "*");

  table
      .Mutation<v1::AddMemberRequest>("tutti.v1.MemberService.AddMember", Permission::kEditor, iam::AddMember)
      .At("PUT", "/tutti/v1/projects/{project}/members/{name}", "*");
  table
      .Mutation<v1::RemoveMemberRequest>("tutti.v1.MemberService.RemoveMember", Permission::kEditor,
                                         iam::RemoveMember)
      .At("DELETE", "/tutti/v1/projects/{project}/members/{name}");
}

}  // namespace tutti::api
