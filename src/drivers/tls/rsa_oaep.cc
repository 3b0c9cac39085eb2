#include "drivers/tls/rsa_oaep.h"

#include <openssl/err.h>
#include <openssl/rsa.h>

#include "base/strings.h"

namespace tutti::tls {
namespace {

// With SHA-512, OAEP leaves a 2048-bit key room for only 126 bytes.
constexpr int kFewestRsaBits = 3072;

// OpenSSL's PEM readers go by the label, which HCloud-Classic's key files have wrong.
std::optional<std::string> PublicKeyBytes(std::string_view pem) {
  constexpr std::string_view kLabelEnd = "PUBLIC KEY-----";
  const size_t label = pem.find(kLabelEnd);
  if (label == std::string_view::npos) return std::nullopt;
  pem.remove_prefix(label + kLabelEnd.size());
  return Base64Decode(Join(Words(pem.substr(0, pem.find("-----END"))), ""));
}

}  // namespace

StatusOr<Key> ParseRsaPublicKey(std::string_view file) {
  ASSIGN_OR_RETURN(const std::string pem, DecodeText(file));
  if (pem.find("PRIVATE KEY-----") != std::string::npos)
    return InvalidArgument("this is a private key; give its public half, from `openssl rsa -pubout`");
  const std::string der = PublicKeyBytes(pem).value_or("");
  const auto* const start = reinterpret_cast<const unsigned char*>(der.data());
  const auto size = static_cast<int64_t>(der.size());
  const unsigned char* at = start;
  Key key(d2i_PUBKEY(nullptr, &at, size));
  at = start;
  if (!key) key.reset(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &at, size));
  ERR_clear_error();
  if (!key || EVP_PKEY_get_base_id(key.get()) != EVP_PKEY_RSA)
    return InvalidArgument("this is not an RSA public key in PEM form, as `openssl rsa -pubout` writes it");
  if (const int bits = EVP_PKEY_get_bits(key.get()); bits < kFewestRsaBits)
    return InvalidArgument("the key has {} bits, and at least {} are needed; 4096 is usual", bits,
                           kFewestRsaBits);
  return key;
}

StatusOr<std::string> EncryptWithOaep(EVP_PKEY& key, std::string_view secret) {
  const std::unique_ptr<EVP_PKEY_CTX, FreeWith<EVP_PKEY_CTX_free>> context(EVP_PKEY_CTX_new(&key, nullptr));
  std::string encrypted(EVP_PKEY_get_size(&key), '\0');
  size_t size = encrypted.size();
  if (!context || EVP_PKEY_encrypt_init(context.get()) <= 0 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) <= 0 ||
      EVP_PKEY_CTX_set_rsa_oaep_md(context.get(), EVP_sha512()) <= 0 ||
      EVP_PKEY_CTX_set_rsa_mgf1_md(context.get(), EVP_sha512()) <= 0 ||
      EVP_PKEY_encrypt(context.get(), reinterpret_cast<unsigned char*>(encrypted.data()), &size,
                       reinterpret_cast<const unsigned char*>(secret.data()), secret.size()) <= 0) {
    ERR_clear_error();
    return Internal("OpenSSL could not encrypt to the RSA key");
  }
  encrypted.resize(size);
  return encrypted;
}

}  // namespace tutti::tls
