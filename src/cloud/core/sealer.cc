#include "cloud/core/sealer.h"

#include <sodium.h>

#include "base/crypto.h"
#include "base/strings.h"

namespace tutti::core {
namespace {

constexpr size_t kNonceBytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr size_t kTagBytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;

const unsigned char* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}
unsigned char* Writable(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

// BLAKE2b with a key.
std::string KeyedHash(std::string_view key, std::string_view text) {
  InitSodium();
  std::string hash(32, '\0');
  crypto_generichash(Writable(hash), hash.size(), Unsigned(text), text.size(), Unsigned(key), key.size());
  return hash;
}

}  // namespace

Sealer::Sealer(std::string_view master_key)
    : sealing_key_(KeyedHash(master_key, "seal")), signing_key_(KeyedHash(master_key, "sign")) {}

std::string Sealer::Seal(std::string_view secret, std::string_view context) const {
  std::string sealed = RandomBytes(kNonceBytes);
  sealed.resize(kNonceBytes + secret.size() + kTagBytes);
  crypto_aead_xchacha20poly1305_ietf_encrypt(Writable(sealed) + kNonceBytes, nullptr, Unsigned(secret),
                                             secret.size(), Unsigned(context), context.size(), nullptr,
                                             Unsigned(sealed), Unsigned(sealing_key_));
  return sealed;
}

StatusOr<std::string> Sealer::Unseal(std::string_view sealed, std::string_view context) const {
  if (sealed.size() < kNonceBytes + kTagBytes) return DataLoss("a sealed value is cut short");
  std::string secret(sealed.size() - kNonceBytes - kTagBytes, '\0');
  if (crypto_aead_xchacha20poly1305_ietf_decrypt(
          Writable(secret), nullptr, nullptr, Unsigned(sealed) + kNonceBytes, sealed.size() - kNonceBytes,
          Unsigned(context), context.size(), Unsigned(sealed), Unsigned(sealing_key_)) != 0) {
    return DataLoss("a sealed value is damaged, or was sealed with another key");
  }
  return secret;
}

std::string Sealer::Sign(std::string_view text) const { return KeyedHash(signing_key_, text); }

}  // namespace tutti::core
