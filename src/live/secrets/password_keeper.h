// Keeps a database's user on the stored password, and hands that out encrypted.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/files.h"
#include "cloud/core/cloud.h"
#include "cloud/core/findings.h"
#include "cloud/secrets/database_password.h"

namespace tutti::live {

struct PasswordKeeperSettings {
  // Each may be blank. They are the flags --horn-public-key and --horn-database[-user|-password-file].
  std::string public_key_file;
  std::string database;
  std::string user;
  std::string password_file;
  // As for reconcilers: called around each effect, so that tests can kill the daemon there.
  std::function<Status(const std::string& step)> on_step;
};

class PasswordKeeper : public secrets::DatabasePassword {
 public:
  // Checks the settings, and does not call the database.
  static StatusOr<std::unique_ptr<PasswordKeeper>> Open(core::Cloud& cloud, PasswordKeeperSettings settings);

  // If there is a database: takes its user over, or finishes a rotation that was interrupted.
  virtual Status CatchUp() = 0;
  // For `tutti doctor`.
  virtual Status Audit(core::Reader& reader, core::Findings& findings) = 0;
};

}  // namespace tutti::live
