#include "cloud/iam/accounts.h"

#include <algorithm>

#include "base/ssh_key.h"
#include "base/strings.h"
#include "cloud/iam/credentials.h"
#include "cloud/iam/members.h"
#include "tutti/records/iam.pb.h"

namespace tutti::iam {
namespace {

constexpr const char* kNameIndex = "account.name";
constexpr const char* kEmailIndex = "account.email";
constexpr const char* kNumberIndex = "account.number";
constexpr int kMaxSshKeys = 32;
constexpr size_t kMaxEmailBytes = 254;

// Catches slips of the hand. Only a delivered message could prove an address.
bool LooksLikeEmail(std::string_view address) {
  const std::vector<std::string> parts = Split(address, '@');
  const auto is_stray = [](unsigned char c) {
    return c <= ' ' || c == 0x7F ||
           std::string_view("\"(),:;<>[\\]").find(static_cast<char>(c)) != std::string::npos;
  };
  if (address.size() > kMaxEmailBytes || parts.size() != 2 || std::ranges::any_of(address, is_stray))
    return false;
  const std::vector<std::string> labels = Split(parts[1], '.');
  return !parts[0].empty() && labels.size() >= 2 && std::ranges::none_of(labels, &std::string::empty);
}

Status PrepareAccount(core::Change<v1::Account>& change) {
  v1::AccountSpec& spec = *change.after.mutable_spec();
  spec.set_email(std::string(Trim(spec.email())));
  if (!spec.email().empty() && !LooksLikeEmail(spec.email())) {
    return InvalidArgument("email {} is not an e-mail address such as name@example.org", Quote(spec.email()));
  }
  RETURN_IF_ERROR(Annotate(NormalizeSshPublicKeys(*spec.mutable_ssh_keys()), "ssh_keys"));
  if (spec.ssh_keys_size() > kMaxSshKeys) {
    return InvalidArgument("ssh_keys has {} keys, and the limit is {}", spec.ssh_keys_size(), kMaxSshKeys);
  }
  if (spec.suspended() && change.after.metadata().name() == change.txn.caller().name) {
    return FailedPrecondition("an account cannot suspend itself; ask another administrator");
  }
  return OkStatus();
}

std::vector<core::Index> AccountIndexes(const v1::Account& account, const core::PrivatePart& private_part) {
  const std::string& name = account.metadata().name();
  const std::string& email = account.spec().email();
  std::vector<core::Index> indexes = {
      {kNameIndex, ToLower(name), AlreadyExists("account {} already exists, in another case", name)},
      {kNumberIndex, std::to_string(account.metadata().number()),
       Internal("an account number was given twice")}};
  if (!email.empty()) {
    indexes.push_back(
        {kEmailIndex, ToLower(email), AlreadyExists("another account has the e-mail address {}", email)});
  }
  if (const std::string hash = private_part.As<records::AccountPrivate>().invitation_hash(); !hash.empty()) {
    indexes.push_back({kInvitationIndex, HexEncode(hash), Internal("an invitation was made twice")});
  }
  return indexes;
}

// The same answer for an account that is hidden as for one that is missing.
StatusOr<v1::Account> GetOr(core::Reader& reader, const std::optional<core::Key>& key,
                            const Status& missing) {
  if (!key) return missing;
  ASSIGN_OR_RETURN(std::optional<v1::Account> account, reader.Find<v1::Account>(*key));
  if (!account) return missing;
  return *std::move(account);
}

}  // namespace

core::KindRules<v1::Account> AccountRules() {
  return {// Owners name accounts to make them members.
          .anyone_may_refer = true,
          .prepare = PrepareAccount,
          .indexes = AccountIndexes,
          .before_delete =
              [](core::Transaction& txn, const v1::Account&) {
                return txn.caller().RequireAdministrator("delete an account");
              },
          .role =
              [](const core::Caller& caller, const v1::Account& account) {
                return account.metadata().name() == caller.name ? v1::EDITOR : v1::ROLE_UNSPECIFIED;
              }};
}

StatusOr<v1::Account> GetNamedAccount(core::Reader& reader, std::string_view name) {
  if (name.empty() && reader.caller().token.empty()) {
    return InvalidArgument("name an account: the local administrator has none");
  }
  if (name.empty()) name = reader.caller().name;
  ASSIGN_OR_RETURN(const std::optional<core::Key> key, FindAccountByName(reader, name));
  return GetOr(reader, key, NotFound("account {} does not exist", Quote(name)));
}

StatusOr<v1::Account> GetAccountByNumber(core::Reader& reader, int64_t number) {
  ASSIGN_OR_RETURN(const std::optional<core::Key> key,
                   reader.FindClaim(kNumberIndex, std::to_string(number)));
  return GetOr(reader, key, NotFound("account number {} does not exist", number));
}

StatusOr<std::optional<core::Key>> FindAccountByName(core::Reader& reader, std::string_view name) {
  return reader.FindClaim(kNameIndex, ToLower(Trim(name)));
}

StatusOr<std::optional<core::Key>> FindAccountByLogin(core::Reader& reader, std::string_view login) {
  if (login.find('@') == std::string_view::npos) return FindAccountByName(reader, login);
  return reader.FindClaim(kEmailIndex, ToLower(Trim(login)));
}

StatusOr<std::string> OwnProjectOf(core::Reader& reader, const std::string& account) {
  ASSIGN_OR_RETURN(const std::optional<core::Resource> project,
                   reader.Load(core::KeyFor<v1::Project>("", account)));
  return project && project->metadata().owner() == "account/" + account ? account : "";
}

StatusOr<v1::Account> CreateAccountWithProject(core::Transaction& txn, const v1::Account& account) {
  RETURN_IF_ERROR(txn.caller().RequireAdministrator("create an account"));
  ASSIGN_OR_RETURN(v1::Account created, txn.Create(account));
  v1::Project project;
  project.mutable_metadata()->set_name(created.metadata().name());
  *project.mutable_metadata()->mutable_labels() = created.metadata().labels();
  v1::Member& owner = *project.mutable_spec()->add_members();
  owner.set_account(created.metadata().name());
  owner.set_role(v1::OWNER);
  RETURN_IF_ERROR(txn.Create(project, {.owner = core::KeyOf(created)}));
  return created;
}

StatusOr<v1::Account> SignUp(core::Transaction& txn, std::string_view user_name, std::string_view email,
                             const std::string& password_hash) {
  v1::Account account;
  account.mutable_metadata()->set_name(std::string(Trim(user_name)));
  account.mutable_spec()->set_email(std::string(email));
  RETURN_IF_ERROR(CreateAccountWithProject(txn, account));
  return StorePassword(txn, core::KeyOf(account), password_hash);
}

StatusOr<v1::Account> DeleteAccount(core::Transaction& txn, std::string_view name,
                                    const core::DeleteOptions& options) {
  RETURN_IF_ERROR(txn.caller().RequireAdministrator("delete an account"));
  ASSIGN_OR_RETURN(const std::string project, OwnProjectOf(txn, std::string(name)));
  // As a mere child it would go without being asked whether it is empty.
  if (!project.empty())
    RETURN_IF_ERROR(txn.Delete(core::KeyFor<v1::Project>("", project), {.force = options.force}));
  ASSIGN_OR_RETURN(const core::Resource deleted, txn.Delete(AccountKey(name), {.version = options.version}));
  return deleted.as<v1::Account>();
}

StatusOr<std::vector<std::string>> SshKeysOf(core::Reader& reader, std::string_view project_name,
                                             std::span<const std::string> accounts) {
  ASSIGN_OR_RETURN(const auto project,
                   reader.Get<v1::Project>("", project_name.empty() ? core::kDefaultProject : project_name));
  std::vector<std::string> keys;
  for (const std::string& name : accounts) {
    ASSIGN_OR_RETURN(const std::optional<core::Key> key, FindAccountByName(reader, name));
    if (!key || (!reader.caller().administrator && RoleOf(project, key->name) == v1::ROLE_UNSPECIFIED)) {
      return NotFound("account {} does not exist or is no member of project {}; an owner can add it",
                      Quote(name), project.metadata().name());
    }
    ASSIGN_OR_RETURN(const auto account, reader.AsSystem([&] { return reader.Get<v1::Account>(*key); }));
    if (account.spec().ssh_keys().empty()) {
      return FailedPrecondition(
          "account {} has no SSH key; its holder can add one with `tutti account update`", key->name);
    }
    for (const std::string& line : account.spec().ssh_keys()) {
      if (std::ranges::find(keys, line) == keys.end()) keys.push_back(line);
    }
  }
  return keys;
}

}  // namespace tutti::iam
