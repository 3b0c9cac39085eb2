// The SSH keys that servers have of their own.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

namespace tutti::servers {

struct KeyPair {
  std::string private_key;  // A PEM block that `ssh -i` reads.
  std::string public_key;   // A line for authorized_keys.
};

// ECDSA on P-256: the one modern type that every SSH client reads from a classic PEM file.
StatusOr<KeyPair> MakeKeyPair();

// Takes a private key without a passphrase, as people paste it: OpenSSH's own form, or RSA or ECDSA in PEM.
// An error never repeats the text.
StatusOr<KeyPair> ReadKeyPair(std::string_view private_key);

}  // namespace tutti::servers
