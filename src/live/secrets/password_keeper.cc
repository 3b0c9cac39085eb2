#include "live/secrets/password_keeper.h"

#include <mutex>

#include "base/strings.h"
#include "drivers/mysql/session.h"
#include "drivers/tls/rsa_oaep.h"

namespace tutti::live {
namespace {

struct DatabaseLogin {
  mysql::Session session;
  std::string password;
};

// Read at each use, so that the operator can mend a lost password without a restart.
StatusOr<std::string> ReadPasswordFile(const Path& file) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file));
  ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  return text.substr(0, text.find('\n'));
}

class SealedPasswordKeeper final : public PasswordKeeper {
 public:
  SealedPasswordKeeper(core::Cloud& cloud, PasswordKeeperSettings settings, tls::Key key,
                       std::optional<mysql::Address> database)
      : cloud_(cloud), settings_(std::move(settings)), key_(std::move(key)), database_(std::move(database)) {}

  StatusOr<std::string> Encrypted(const core::Caller& caller) override {
    RETURN_IF_ERROR(caller.RequireAdministrator("fetch the database password"));
    if (!key_) {
      return FailedPrecondition(
          "no key is configured to encrypt the password to; make one with `openssl genrsa -out horn.key "
          "4096` and `openssl rsa -in horn.key -pubout -out horn.pub`, and start tuttid with "
          "--horn-public-key horn.pub");
    }
    ASSIGN_OR_RETURN(const std::string password, Settle(caller, /*rotate=*/false));
    RETURN_IF_ERROR(cloud_.Commit(caller, [&](core::Transaction& txn) {
      txn.Audit({"database-password", "", settings_.user}, "fetch");
      return OkStatus();
    }));
    return tls::EncryptWithOaep(*key_, password);
  }

  StatusOr<std::string> Rotate(const core::Caller& caller) override {
    RETURN_IF_ERROR(caller.RequireAdministrator("rotate the database password"));
    RETURN_IF_ERROR(Settle(caller, /*rotate=*/true));
    return settings_.user;
  }

  Status CatchUp() override {
    return database_ ? Settle(core::Caller::System(), /*rotate=*/false).status() : OkStatus();
  }

  Status Audit(core::Reader& reader, core::Findings& findings) override {
    if (!database_) return OkStatus();
    const std::lock_guard lock(mutex_);
    ASSIGN_OR_RETURN(const secrets::Passwords stored, secrets::ReadPasswords(reader, settings_.user));
    const Status login = mysql::Session::LogIn(*database_, settings_.user, stored.current).status();
    if (login.ok() && !stored.current.empty() && stored.next.empty()) {
      findings.Pass("horn", "the stored password logs in to the database");
    } else {
      findings.Warning("horn", login.ok() ? "a rotation is not finished" : MessageOf(login),
                       "once the database runs, `tutti database-password rotate` mends this or says how to");
    }
    return OkStatus();
  }

 private:
  // Returns the password that logs in. An interrupted rotation always goes forward, as its statement may
  // still be on its way to the database.
  StatusOr<std::string> Settle(const core::Caller& caller, bool rotate) {
    const std::lock_guard lock(mutex_);
    core::Reader reader(cloud_, caller);
    ASSIGN_OR_RETURN(secrets::Passwords stored, secrets::ReadPasswords(reader, settings_.user));
    const bool steady = !rotate && !stored.current.empty() && stored.next.empty();
    std::optional<DatabaseLogin> login;
    if (database_) {
      // Before anything is stored, so that a database that is down leaves no doubt behind.
      StatusOr<DatabaseLogin> attempt = LogIn(stored);
      if (steady && absl::IsUnavailable(attempt.status())) return stored.current;
      ASSIGN_OR_RETURN(login, std::move(attempt));
    }
    if (steady) {
      // Someone has reset it to what the file says.
      if (login && login->password != stored.current)
        RETURN_IF_ERROR(login->session.SetOwnPassword(stored.current));
      return stored.current;
    }

    ASSIGN_OR_RETURN(stored, cloud_.Commit(caller, [&](core::Transaction& txn) {
      return secrets::BeginRotation(txn, settings_.user);
    }));
    RETURN_IF_ERROR(Step("stored"));
    if (login && login->password != stored.next) {
      const Status changed = login->session.SetOwnPassword(stored.next);
      if (absl::IsFailedPrecondition(changed))
        RETURN_IF_ERROR(End(caller, stored, secrets::RotationEnd::kRefused));
      RETURN_IF_ERROR(changed);
    }
    RETURN_IF_ERROR(Step("changed"));
    RETURN_IF_ERROR(End(caller, stored, secrets::RotationEnd::kAccepted));
    return stored.next;
  }

  Status End(const core::Caller& caller, const secrets::Passwords& stored, secrets::RotationEnd end) {
    return cloud_.Commit(caller, [&](core::Transaction& txn) {
      return secrets::EndRotation(txn, settings_.user, stored.next, end);
    });
  }

  StatusOr<DatabaseLogin> LogInWith(const std::string& password) const {
    ASSIGN_OR_RETURN(mysql::Session session, mysql::Session::LogIn(*database_, settings_.user, password));
    return DatabaseLogin{std::move(session), password};
  }

  StatusOr<DatabaseLogin> LogIn(const secrets::Passwords& stored) const {
    for (const std::string& password : {stored.current, stored.next}) {
      if (password.empty()) continue;
      StatusOr<DatabaseLogin> login = LogInWith(password);
      if (!absl::IsUnauthenticated(login.status())) return login;
    }
    if (!settings_.password_file.empty() && PathExists(settings_.password_file)) {
      ASSIGN_OR_RETURN(const std::string password,
                       Annotate(ReadPasswordFile(settings_.password_file), "--horn-database-password-file"));
      StatusOr<DatabaseLogin> login = LogInWith(password);
      if (!absl::IsUnauthenticated(login.status())) return login;
    }
    return FailedPrecondition(
        "the database refuses every password known for its user {}; put the present one in the file that "
        "--horn-database-password-file names",
        Quote(settings_.user));
  }

  Status Step(std::string_view name) const {
    return settings_.on_step ? settings_.on_step(fmt::format("database-password/{}", name)) : OkStatus();
  }

  core::Cloud& cloud_;
  const PasswordKeeperSettings settings_;
  const tls::Key key_;
  const std::optional<mysql::Address> database_;
  std::mutex mutex_;  // One conversation with the database at a time.
};

}  // namespace

StatusOr<std::unique_ptr<PasswordKeeper>> PasswordKeeper::Open(core::Cloud& cloud,
                                                               PasswordKeeperSettings settings) {
  tls::Key key;
  if (!settings.public_key_file.empty()) {
    ASSIGN_OR_RETURN(const std::string file,
                     Annotate(ReadFile(settings.public_key_file), "--horn-public-key"));
    ASSIGN_OR_RETURN(key, Annotate(tls::ParseRsaPublicKey(file), "--horn-public-key"));
  }
  std::optional<mysql::Address> database;
  if (settings.database.empty()) {
    if (!settings.user.empty() || !settings.password_file.empty())
      return InvalidArgument("--horn-database is missing; name the server's socket, or 127.0.0.1:PORT");
  } else {
    if (settings.user.empty()) return InvalidArgument("--horn-database needs --horn-database-user");
    if (!key)
      return InvalidArgument(
          "--horn-database needs --horn-public-key, or nobody could learn the new password");
    ASSIGN_OR_RETURN(database, Annotate(mysql::Address::Parse(settings.database), "--horn-database"));
  }
  return std::make_unique<SealedPasswordKeeper>(cloud, std::move(settings), std::move(key),
                                                std::move(database));
}

}  // namespace tutti::live
