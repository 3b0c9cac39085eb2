// Encrypting a short secret to someone's RSA public key.
#pragma once

#include <openssl/evp.h>

#include <string>
#include <string_view>

#include "drivers/tls/x509.h"

namespace tutti::tls {

// Reads a PEM file's contents: PKIX or PKCS #1, labelled "PUBLIC KEY" or "RSA PUBLIC KEY" in any combination.
// The key must have at least 3072 bits.
StatusOr<Key> ParseRsaPublicKey(std::string_view file);

// OAEP with SHA-512 as the digest and in MGF1, and no label.
StatusOr<std::string> EncryptWithOaep(EVP_PKEY& key, std::string_view secret);

}  // namespace tutti::tls
