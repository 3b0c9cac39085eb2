#include "cloud/iam/credentials.h"

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/core/timestamps.h"
#include "cloud/iam/accounts.h"
#include "cloud/iam/tokens.h"
#include "tutti/records/iam.pb.h"

namespace tutti::iam {
namespace {

constexpr std::chrono::days kUsualInvitationLifetime{14};
constexpr std::chrono::days kLongestInvitationLifetime{366};

StatusOr<v1::Account> AmendCredentials(
    core::Transaction& txn, const core::Key& key,
    const std::function<void(v1::AccountStatus&, records::AccountPrivate&)>& edit) {
  return txn.Amend<v1::Account>(key, [&](v1::Account& account, core::PrivatePart& private_part) {
    auto credentials = private_part.As<records::AccountPrivate>();
    edit(*account.mutable_status(), credentials);
    private_part.Set(credentials);
    return OkStatus();
  });
}

// An empty hash removes the password.
StatusOr<v1::Account> ReplacePassword(core::Transaction& txn, const core::Key& key, const std::string& hash) {
  return AmendCredentials(txn, key, [&](v1::AccountStatus& status, records::AccountPrivate& credentials) {
    credentials.set_password_hash(hash);
    credentials.clear_invitation_hash();
    credentials.set_token_epoch(credentials.token_epoch() + 1);
    status.set_has_password(!hash.empty());
    status.clear_invitation_expire_time();
  });
}

StatusOr<core::Key> AdministeredAccount(core::Transaction& txn, std::string_view name,
                                        std::string_view action) {
  RETURN_IF_ERROR(txn.caller().RequireAdministrator(action));
  if (name.empty()) return InvalidArgument("name an account");
  ASSIGN_OR_RETURN(const v1::Account account, GetNamedAccount(txn, name));
  return core::KeyOf(account);
}

StatusOr<v1::Invitation> Invite(core::Transaction& txn, const core::Key& account, int64_t lifetime_seconds) {
  ASSIGN_OR_RETURN(const Duration lifetime,
                   ChooseLifetime(lifetime_seconds, kUsualInvitationLifetime, kLongestInvitationLifetime));
  v1::Invitation invitation;
  invitation.set_account(account.name);
  ASSIGN_OR_RETURN(*invitation.mutable_project(), OwnProjectOf(txn, account.name));
  // The prefix keeps a spreadsheet from taking the code for a number.
  invitation.set_code("invite-" + HexEncode(RandomBytes(16)));
  *invitation.mutable_expire_time() = core::ToTimestamp(txn.now() + lifetime);
  RETURN_IF_ERROR(
      AmendCredentials(txn, account, [&](v1::AccountStatus& status, records::AccountPrivate& credentials) {
        credentials.set_invitation_hash(Sha256(invitation.code()));
        *status.mutable_invitation_expire_time() = invitation.expire_time();
      }));
  txn.Audit(account, "invite");
  return invitation;
}

}  // namespace

StatusOr<v1::Account> StorePassword(core::Transaction& txn, const core::Key& account,
                                    const std::string& hash) {
  ASSIGN_OR_RETURN(v1::Account changed, ReplacePassword(txn, account, hash));
  if (txn.caller().name == account.name && !txn.caller().token.empty())
    RETURN_IF_ERROR(KeepCallersToken(txn));
  txn.Audit(account, "set-password");
  return changed;
}

StatusOr<core::Key> FindInvited(core::Reader& reader, std::string_view code) {
  const Status refusal =
      Unauthenticated("the invitation is unknown, used or expired; ask an administrator for a new one");
  ASSIGN_OR_RETURN(const std::optional<core::Key> key,
                   reader.FindClaim(kInvitationIndex, HexEncode(Sha256(Trim(code)))));
  if (!key) return refusal;
  ASSIGN_OR_RETURN(const auto account, reader.AsSystem([&] { return reader.Get<v1::Account>(*key); }));
  if (core::FromTimestamp(account.status().invitation_expire_time()) <= reader.now()) return refusal;
  return *key;
}

StatusOr<v1::Invitation> EnrolAccount(core::Transaction& txn, const v1::EnrolAccountRequest& request) {
  v1::Account account;
  account.mutable_metadata()->set_name(request.name());
  account.mutable_metadata()->set_display_name(request.display_name());
  *account.mutable_metadata()->mutable_labels() = request.labels();
  account.mutable_spec()->set_email(request.email());
  *account.mutable_spec()->mutable_ssh_keys() = request.ssh_keys();
  RETURN_IF_ERROR(CreateAccountWithProject(txn, account));
  ASSIGN_OR_RETURN(v1::Invitation invitation, Invite(txn, core::KeyOf(account), request.lifetime_seconds()));
  // It would never work.
  if (request.validate_only()) invitation.clear_code();
  return invitation;
}

StatusOr<v1::Invitation> InviteAccount(core::Transaction& txn, const v1::InviteAccountRequest& request) {
  ASSIGN_OR_RETURN(const core::Key account, AdministeredAccount(txn, request.name(), "invite an account"));
  return Invite(txn, account, request.lifetime_seconds());
}

StatusOr<v1::Invitation> ResetAccount(core::Transaction& txn, const v1::InviteAccountRequest& request) {
  ASSIGN_OR_RETURN(const core::Key account, AdministeredAccount(txn, request.name(), "reset an account"));
  RETURN_IF_ERROR(ReplacePassword(txn, account, ""));
  txn.Audit(account, "reset");
  return Invite(txn, account, request.lifetime_seconds());
}

StatusOr<v1::Account> SetSuspended(core::Transaction& txn, std::string_view name, bool suspended) {
  ASSIGN_OR_RETURN(const core::Key key, AdministeredAccount(txn, name, "suspend or resume an account"));
  return txn.Update<v1::Account>(key, [&](v1::Account& account) {
    account.mutable_spec()->set_suspended(suspended);
    return OkStatus();
  });
}

}  // namespace tutti::iam
