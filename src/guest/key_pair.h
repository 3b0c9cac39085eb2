#pragma once

#include <string>

namespace tutti::guest {

struct SshKeyPair {
  std::string private_key;  // In OpenSSH's PEM form, without a passphrase.
  std::string public_key;   // A line for authorized_keys.
};

// A new Ed25519 pair. The agent does without OpenSSL, which the daemon uses for its keys.
SshKeyPair MakeSshKeyPair();

}  // namespace tutti::guest
