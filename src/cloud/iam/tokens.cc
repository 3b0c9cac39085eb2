#include "cloud/iam/tokens.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/timestamps.h"
#include "cloud/iam/accounts.h"
#include "cloud/iam/members.h"
#include "tutti/records/iam.pb.h"

namespace tutti::iam {
namespace {

constexpr std::chrono::days kUsualTokenLifetime{90};
constexpr std::chrono::days kLongestTokenLifetime{366};
constexpr std::chrono::days kLongestTokenLifetimeByAdministrator{3660};

Time ExpiryOf(const core::Resource& token) {
  return core::FromTimestamp(token.as<v1::Token>().spec().expire_time());
}

int64_t EpochOf(const core::Resource& account) {
  return account.private_part.As<records::AccountPrivate>().token_epoch();
}

bool IsRevoked(const core::Resource& token, const core::Resource& account) {
  return token.deleting() || account.deleting() ||
         token.private_part.As<records::TokenPrivate>().token_epoch() != EpochOf(account);
}

Status CheckNotSuspended(const v1::Account& account) {
  if (!account.spec().suspended()) return OkStatus();
  return Unauthenticated("account {} is suspended; ask an administrator", account.metadata().name());
}

struct AccountTokens {
  std::vector<v1::Token> live;
  std::vector<core::Key> dead;
};

StatusOr<AccountTokens> TokensOf(core::Reader& reader, const core::Resource& account) {
  ASSIGN_OR_RETURN(const std::vector<core::Key> children, reader.ChildKeys(account.key()));
  AccountTokens tokens;
  for (const core::Key& key : children) {
    if (key != TokenKey(key.name)) continue;
    ASSIGN_OR_RETURN(const std::optional<core::Resource> token, reader.Load(key));
    if (!token) continue;
    if (ExpiryOf(*token) <= reader.now() || IsRevoked(*token, account)) {
      tokens.dead.push_back(key);
    } else {
      tokens.live.push_back(token->as<v1::Token>());
    }
  }
  return tokens;
}

Status MakeRoomForToken(core::Transaction& txn, const core::Resource& account, bool from_login) {
  ASSIGN_OR_RETURN(AccountTokens tokens, TokensOf(txn, account));
  std::erase_if(tokens.live, [&](const v1::Token& token) { return token.spec().from_login() != from_login; });
  if (tokens.live.size() < kMaxTokensPerAccount) return OkStatus();
  if (!from_login) {
    return ResourceExhausted("account {} has the limit of {} tokens; revoke one with `tutti token delete`",
                             account.metadata().name(), kMaxTokensPerAccount);
  }
  const auto oldest = std::ranges::min_element(
      tokens.live, {}, [](const v1::Token& token) { return token.metadata().number(); });
  return txn.Delete(core::KeyOf(*oldest)).status();
}

Status SetTokenEpoch(core::Transaction& txn, const core::Key& token, int64_t epoch,
                     const std::string& secret = "") {
  return txn
      .Amend<v1::Token>(token,
                        [&](v1::Token&, core::PrivatePart& private_part) {
                          auto part = private_part.As<records::TokenPrivate>();
                          part.set_token_epoch(epoch);
                          if (!secret.empty()) part.set_secret_hash(Sha256(secret));
                          private_part.Set(part);
                          return OkStatus();
                        })
      .status();
}

StatusOr<std::string> HomeProjectOf(core::Reader& reader, const std::string& account) {
  ASSIGN_OR_RETURN(const auto roles, RolesOf(reader, account));
  ASSIGN_OR_RETURN(const std::string own, OwnProjectOf(reader, account));
  return roles.empty() || roles.contains(own) ? own : roles.begin()->first;
}

// Needs an administrator's rights.
StatusOr<v1::IssuedToken> IssueToken(core::Transaction& txn, const core::Key& account_key, v1::Token token,
                                     Duration lifetime) {
  ASSIGN_OR_RETURN(const core::Resource account, txn.GetAny(account_key));
  RETURN_IF_ERROR(MakeRoomForToken(txn, account, token.spec().from_login()));
  const std::string name = HexEncode(RandomBytes(8));
  const std::string secret = HexEncode(RandomBytes(32));
  token.mutable_metadata()->set_name(name);
  token.mutable_spec()->set_account(account_key.name);
  *token.mutable_spec()->mutable_expire_time() = core::ToTimestamp(txn.now() + lifetime);
  RETURN_IF_ERROR(txn.Create(token, {.owner = account_key}));
  RETURN_IF_ERROR(SetTokenEpoch(txn, TokenKey(name), EpochOf(account), secret));

  v1::IssuedToken issued;
  issued.set_token(fmt::format("tutti_{}_{}", name, secret));
  issued.set_name(name);
  issued.set_account(account_key.name);
  *issued.mutable_expire_time() = token.spec().expire_time();
  ASSIGN_OR_RETURN(*issued.mutable_project(), HomeProjectOf(txn, account_key.name));
  return issued;
}

}  // namespace

core::KindRules<v1::Token> TokenRules() {
  return {.role = [](const core::Caller& caller, const v1::Token& token) {
    return token.spec().account() == caller.name ? v1::EDITOR : v1::ROLE_UNSPECIFIED;
  }};
}

StatusOr<Duration> ChooseLifetime(int64_t seconds, Duration usual, Duration longest) {
  if (seconds < 0 || seconds > longest / 1s) {
    return InvalidArgument("lifetime_seconds must be between 1 and {} ({})", longest / 1s,
                           FormatDuration(longest));
  }
  return seconds == 0 ? usual : std::chrono::seconds(seconds);
}

StatusOr<v1::IssuedToken> CreateToken(core::Transaction& txn, const v1::CreateTokenRequest& request) {
  ASSIGN_OR_RETURN(const v1::Account account, GetNamedAccount(txn, request.account()));
  if (account.metadata().name() != txn.caller().name) {
    RETURN_IF_ERROR(txn.caller().RequireAdministrator("make a token for another account"));
  } else {
    // A token that was revoked while this call waited must not leave a successor.
    ASSIGN_OR_RETURN(const core::Resource holder, txn.GetAny(core::KeyOf(account)));
    ASSIGN_OR_RETURN(const std::optional<core::Resource> own, txn.Load(TokenKey(txn.caller().token)));
    if (!own || IsRevoked(*own, holder)) return Unauthenticated("the token has been revoked; log in again");
  }
  const Duration longest =
      txn.caller().administrator ? kLongestTokenLifetimeByAdministrator : kLongestTokenLifetime;
  ASSIGN_OR_RETURN(const Duration lifetime,
                   ChooseLifetime(request.lifetime_seconds(), kUsualTokenLifetime, longest));
  v1::Token token;
  token.mutable_metadata()->set_display_name(request.description());
  return txn.AsSystem([&] { return IssueToken(txn, core::KeyOf(account), token, lifetime); });
}

StatusOr<v1::IssuedToken> IssueLoginToken(core::Transaction& txn, const core::Key& account_key,
                                          Duration lifetime) {
  return txn.AsSystem([&]() -> StatusOr<v1::IssuedToken> {
    ASSIGN_OR_RETURN(const auto account, txn.Get<v1::Account>(account_key));
    RETURN_IF_ERROR(CheckNotSuspended(account));
    v1::Token token;
    token.mutable_metadata()->set_display_name("login from " + txn.caller().peer);
    token.mutable_spec()->set_from_login(true);
    txn.Audit(account_key, "login");
    return IssueToken(txn, account_key, token, lifetime);
  });
}

Status KeepCallersToken(core::Transaction& txn) {
  ASSIGN_OR_RETURN(const core::Resource account, txn.GetAny(AccountKey(txn.caller().name)));
  return SetTokenEpoch(txn, TokenKey(txn.caller().token), EpochOf(account));
}

Status RevokeCallersToken(core::Transaction& txn) {
  if (txn.caller().token.empty())
    return FailedPrecondition("this call came with no token, so there is none to revoke");
  return txn.Delete(TokenKey(txn.caller().token)).status();
}

StatusOr<core::Caller> Authenticate(core::Reader& reader, std::string_view presented) {
  const auto refusal = [] {
    return Unauthenticated("the token is unknown, revoked or expired; log in again");
  };
  const std::vector<std::string> parts = Split(Trim(presented), '_');
  if (parts.size() != 3 || parts[0] != "tutti" || !core::CheckName(parts[1], "token").ok()) return refusal();
  ASSIGN_OR_RETURN(const std::optional<core::Resource> token, reader.Load(TokenKey(parts[1])));
  if (!token ||
      !SecretsEqual(token->private_part.As<records::TokenPrivate>().secret_hash(), Sha256(parts[2]))) {
    return refusal();
  }
  const Time expiry = ExpiryOf(*token);
  if (expiry <= reader.now())
    return Unauthenticated("the token expired at {}; log in again", FormatTime(expiry));

  const std::string& name = token->as<v1::Token>().spec().account();
  ASSIGN_OR_RETURN(const std::optional<core::Resource> holder, reader.Load(AccountKey(name)));
  if (!holder || IsRevoked(*token, *holder)) return refusal();
  const auto& account = holder->as<v1::Account>();
  RETURN_IF_ERROR(CheckNotSuspended(account));
  ASSIGN_OR_RETURN(auto roles, RolesOf(reader, name));
  return core::Caller{.name = name,
                      .administrator = account.spec().administrator(),
                      .is_operator = account.spec().is_operator(),
                      .roles = std::move(roles),
                      .token = parts[1],
                      .expiry = expiry};
}

StatusOr<std::vector<core::Key>> DeadTokensOf(core::Reader& reader, const core::Key& account_key) {
  ASSIGN_OR_RETURN(const std::optional<core::Resource> account, reader.Load(account_key));
  if (!account) return std::vector<core::Key>();
  ASSIGN_OR_RETURN(AccountTokens tokens, TokensOf(reader, *account));
  return std::move(tokens.dead);
}

}  // namespace tutti::iam
