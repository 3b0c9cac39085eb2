#include "cloud/secrets/database_password.h"

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/core/cloud.h"
#include "tutti/records/secrets.pb.h"

namespace tutti::secrets {
namespace {

constexpr size_t kPasswordBytes = 64;

std::string PasswordKey(const std::string& user) { return "secrets/database-password/" + user; }

void WritePasswords(core::Transaction& txn, const std::string& user, const Passwords& passwords) {
  const std::string key = PasswordKey(user);
  records::DatabasePassword record;
  record.set_sealed_current(txn.cloud().sealer().Seal(passwords.current, key));
  record.set_sealed_next(txn.cloud().sealer().Seal(passwords.next, key));
  txn.Put(key, record);
}

}  // namespace

StatusOr<Passwords> ReadPasswords(core::Reader& reader, const std::string& user) {
  const std::string key = PasswordKey(user);
  ASSIGN_OR_RETURN(const auto record, reader.ReadMessage<records::DatabasePassword>(key));
  Passwords passwords;
  if (!record) return passwords;
  ASSIGN_OR_RETURN(passwords.current, reader.cloud().sealer().Unseal(record->sealed_current(), key));
  ASSIGN_OR_RETURN(passwords.next, reader.cloud().sealer().Unseal(record->sealed_next(), key));
  return passwords;
}

StatusOr<Passwords> BeginRotation(core::Transaction& txn, const std::string& user) {
  ASSIGN_OR_RETURN(Passwords passwords, ReadPasswords(txn, user));
  if (!passwords.next.empty()) return passwords;
  passwords.next = HexEncode(RandomBytes(kPasswordBytes));
  WritePasswords(txn, user, passwords);
  return passwords;
}

Status EndRotation(core::Transaction& txn, const std::string& user, const std::string& next,
                   RotationEnd end) {
  ASSIGN_OR_RETURN(const Passwords passwords, ReadPasswords(txn, user));
  if (passwords.next != next) return OkStatus();
  const bool accepted = end == RotationEnd::kAccepted;
  WritePasswords(txn, user, {accepted ? next : passwords.current, ""});
  txn.Audit({"database-password", "", user}, accepted ? "rotate" : "fail");
  return OkStatus();
}

}  // namespace tutti::secrets
