#pragma once

#include <string>

namespace tutti {

struct SshKeyPair {
  std::string private_key;  // In OpenSSH's PEM form, without a passphrase.
  std::string public_key;   // A line for authorized_keys.
};

// A new Ed25519 pair.
SshKeyPair MakeSshKeyPair();

}  // namespace tutti
