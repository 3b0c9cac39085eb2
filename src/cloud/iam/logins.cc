#include "cloud/iam/logins.h"

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/iam/accounts.h"
#include "cloud/iam/credentials.h"
#include "cloud/iam/tokens.h"
#include "tutti/records/iam.pb.h"

namespace tutti::iam {
namespace {

// "" if the account has no password or is gone.
StatusOr<std::string> PasswordHashOf(core::Reader& reader, const core::Key& key) {
  ASSIGN_OR_RETURN(const std::optional<core::Resource> account, reader.Load(key));
  if (!account || account->deleting()) return std::string();
  return account->private_part.As<records::AccountPrivate>().password_hash();
}

// A password is checked outside the transaction, so a reset in between must be noticed inside it.
Status CheckPasswordUnchanged(core::Transaction& txn, const core::Key& account, const std::string& checked) {
  ASSIGN_OR_RETURN(const std::string present, PasswordHashOf(txn, account));
  return present == checked ? OkStatus() : Aborted("the password has just been changed; try again");
}

StatusOr<std::string> CheckAndHash(const std::string& password) {
  RETURN_IF_ERROR(CheckNewPassword(password));
  return HashPassword(password);
}

}  // namespace

// The attempts that one call has taken from several limiters.
class Logins::Charges {
 public:
  // Takes from all or, if one refuses, from none.
  Status Take(RateLimiter& limiter, const std::string& key) {
    Status taken = limiter.Take(key);
    if (!taken.ok()) Refund();
    if (taken.ok()) charges_.emplace_back(&limiter, key);
    return taken;
  }

  void Refund() const {
    for (const auto& [limiter, key] : charges_) limiter->GiveBack(key);
  }

 private:
  std::vector<std::pair<RateLimiter*, std::string>> charges_;
};

Logins::Logins(core::Cloud& cloud, Duration token_lifetime)
    : cloud_(cloud),
      token_lifetime_(token_lifetime),
      // A whole class may sit behind one address.
      by_address_(cloud.clock(), "login attempts from this address", 100, 2s),
      by_address_and_account_(cloud.clock(), "failed logins to this account", kGuessesPerAccount, 1min),
      by_account_(cloud.clock(), "failed logins to this account", 100, 10s) {}

template <class T>
void Logins::Attempt(const core::Caller& caller, std::string_view target, std::function<StatusOr<T>()> work,
                     const Done<T>& done) {
  const std::string address = AddressKey(caller.peer);
  // Hashed, as it may be long, or a password typed in the wrong place.
  const std::string account = Sha256(ToLower(Trim(target)));
  Charges charges;
  Status admitted = charges.Take(by_address_, address);
  if (admitted.ok()) admitted = charges.Take(by_address_and_account_, account + address);
  if (admitted.ok()) admitted = charges.Take(by_account_, account);
  if (!admitted.ok()) return done(admitted);

  const Status queued = pool_.Post([charges, work = std::move(work), done] {
    StatusOr<T> result = work();
    if (!absl::IsUnauthenticated(result.status()) && !absl::IsPermissionDenied(result.status()))
      charges.Refund();
    done(std::move(result));
  });
  if (queued.ok()) return;
  charges.Refund();
  done(queued);
}

void Logins::Login(const core::Caller& caller, const v1::LoginRequest& request,
                   const Done<v1::IssuedToken>& done) {
  if (request.account().size() > kMaxPasswordBytes || request.password().size() > kMaxPasswordBytes) {
    return done(
        InvalidArgument("the account and the password each have a limit of {} bytes", kMaxPasswordBytes));
  }
  Attempt<v1::IssuedToken>(
      caller, request.account(), [=, this] { return CheckLogin(caller, request); }, done);
}

StatusOr<v1::IssuedToken> Logins::CheckLogin(core::Caller caller, const v1::LoginRequest& request) {
  core::Reader reader(cloud_, caller);
  ASSIGN_OR_RETURN(const std::optional<core::Key> account, FindAccountByLogin(reader, request.account()));
  ASSIGN_OR_RETURN(const std::string hash, account ? PasswordHashOf(reader, *account) : std::string());
  if (!PasswordMatches(request.password(), hash) || !account) {
    return Unauthenticated("wrong account or password; an administrator can reset a password");
  }
  caller.name = account->name;
  return cloud_.Commit(caller, [&](core::Transaction& txn) -> StatusOr<v1::IssuedToken> {
    RETURN_IF_ERROR(CheckPasswordUnchanged(txn, *account, hash));
    return IssueLoginToken(txn, *account, token_lifetime_);
  });
}

void Logins::AcceptInvitation(const core::Caller& caller, const v1::AcceptInvitationRequest& request,
                              const Done<v1::IssuedToken>& done) {
  if (const Status fit = CheckNewPassword(request.password()); !fit.ok()) return done(fit);
  Attempt<v1::IssuedToken>(
      caller, request.code(), [=, this] { return UseInvitation(caller, request); }, done);
}

StatusOr<v1::IssuedToken> Logins::UseInvitation(core::Caller caller,
                                                const v1::AcceptInvitationRequest& request) {
  core::Reader reader(cloud_, caller);
  ASSIGN_OR_RETURN(const core::Key invited, FindInvited(reader, request.code()));
  ASSIGN_OR_RETURN(const std::string hash, HashPassword(request.password()));
  caller.name = invited.name;
  caller.token.clear();
  return cloud_.Commit(caller, [&](core::Transaction& txn) -> StatusOr<v1::IssuedToken> {
    ASSIGN_OR_RETURN(const core::Key account, FindInvited(txn, request.code()));
    RETURN_IF_ERROR(StorePassword(txn, account, hash));
    return IssueLoginToken(txn, account, token_lifetime_);
  });
}

void Logins::SetPassword(const core::Caller& caller, const v1::SetPasswordRequest& request,
                         const Done<v1::Account>& done) {
  Attempt<v1::Account>(
      caller, caller.name, [=, this] { return ChangePassword(caller, request); }, done);
}

StatusOr<v1::Account> Logins::ChangePassword(const core::Caller& caller,
                                             const v1::SetPasswordRequest& request) {
  core::Reader reader(cloud_, caller);
  ASSIGN_OR_RETURN(const v1::Account account, GetNamedAccount(reader, request.account()));
  const core::Key key = core::KeyOf(account);
  const bool own = key.name == caller.name;
  if (!own) RETURN_IF_ERROR(caller.RequireAdministrator("set another account's password"));
  ASSIGN_OR_RETURN(const std::string old_hash, PasswordHashOf(reader, key));
  // A stolen token must not be enough to take an account over.
  if (own && old_hash.empty() && !caller.administrator) {
    return FailedPrecondition("the account has no password yet; ask an administrator for an invitation");
  }
  const bool needs_proof = (own && !old_hash.empty()) || !request.current_password().empty();
  if (needs_proof && !PasswordMatches(request.current_password(), old_hash)) {
    return PermissionDenied("current_password is wrong");
  }
  ASSIGN_OR_RETURN(const std::string hash, CheckAndHash(request.new_password()));
  return cloud_.Commit(caller, [&](core::Transaction& txn) -> StatusOr<v1::Account> {
    RETURN_IF_ERROR(CheckPasswordUnchanged(txn, key, old_hash));
    return StorePassword(txn, key, hash);
  });
}

void Logins::HashNewPassword(const std::string& password, const Done<std::string>& done) {
  const Status queued = pool_.Post([password, done] { done(CheckAndHash(password)); });
  if (!queued.ok()) done(queued);
}

}  // namespace tutti::iam
