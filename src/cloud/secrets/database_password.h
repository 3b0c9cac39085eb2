// The password of a database's user, kept sealed for those whom the operator lets fetch it.
//
// A new password is stored beside the old one before the database hears of it, and the old one is dropped
// only once the database has the new. So at every instant one of the stored two is the one that logs in.
#pragma once

#include <string>

#include "cloud/core/transaction.h"

namespace tutti::secrets {

// In the clear. Either may be blank.
struct Passwords {
  std::string current;
  std::string next;
};

// All unchecked. Each user has a record of its own, so a change of settings loses no password; a blank user
// stands for no database.
StatusOr<Passwords> ReadPasswords(core::Reader& reader, const std::string& user);
// Makes `next`, of 128 random hexadecimal digits, unless there is one.
StatusOr<Passwords> BeginRotation(core::Transaction& txn, const std::string& user);
// Makes `next` current, or drops it. Does nothing if that rotation has ended already.
enum class RotationEnd { kAccepted, kRefused };
Status EndRotation(core::Transaction& txn, const std::string& user, const std::string& next, RotationEnd end);

// Both are for administrators, and may wait some seconds for the database. Thread-safe.
class DatabasePassword {
 public:
  virtual ~DatabasePassword() = default;

  // The password that logs in, encrypted to the operator's key.
  virtual StatusOr<std::string> Encrypted(const core::Caller& caller) = 0;
  // Returns the database's user, or blank if there is no database.
  virtual StatusOr<std::string> Rotate(const core::Caller& caller) = 0;
};

}  // namespace tutti::secrets
