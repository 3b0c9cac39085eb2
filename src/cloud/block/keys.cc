#include "cloud/block/keys.h"

#include <map>

#include "base/strings.h"

namespace tutti::block {
namespace {

using CipherSpec = v1::BlockDeviceSpec;

const std::map<CipherSpec::Cipher, size_t>& KeyLengths() {
  static const auto* const kLengths = new std::map<CipherSpec::Cipher, size_t>{
      {CipherSpec::AES_CBC_128, 16}, {CipherSpec::AES_CBC_192, 24}, {CipherSpec::AES_CBC_256, 32},
      {CipherSpec::AES_XTS_128, 32}, {CipherSpec::AES_XTS_192, 48}, {CipherSpec::AES_XTS_256, 64}};
  return *kLengths;
}

// Blank if it is not hexadecimal. White space may part the digits, as `xxd -p` wraps its lines.
std::string DecodeHexKey(const std::string& key) {
  const StatusOr<std::string> text = DecodeText(key);
  return text.ok() ? HexDecode(Join(Words(*text), "")).value_or("") : "";
}

// Hexadecimal text with no cipher is how SPDK takes a key for CBC.
Status ChooseCipher(CipherSpec& spec) {
  const std::string decoded = DecodeHexKey(spec.key());
  for (const auto& [cipher, length] : KeyLengths()) {
    if (IsXts(cipher) || length != decoded.size()) continue;
    spec.set_cipher(cipher);
    spec.set_key(decoded);
    return OkStatus();
  }
  return InvalidArgument(
      "spec.cipher is missing; without it the key must be 32, 48 or 64 hexadecimal digits, for AES-CBC");
}

}  // namespace

bool IsXts(v1::BlockDeviceSpec::Cipher cipher) {
  return cipher == CipherSpec::AES_XTS_128 || cipher == CipherSpec::AES_XTS_192 ||
         cipher == CipherSpec::AES_XTS_256;
}

Status NormaliseKey(v1::BlockDeviceSpec& spec) {
  if (spec.key().empty()) return InvalidArgument("spec.key is missing");
  if (spec.cipher() == CipherSpec::CIPHER_UNSPECIFIED) return ChooseCipher(spec);
  const auto known = KeyLengths().find(spec.cipher());
  if (known == KeyLengths().end())
    return InvalidArgument("spec.cipher has the unknown value {}", static_cast<int>(spec.cipher()));
  const size_t length = known->second;
  if (spec.key().size() != length) {
    std::string decoded = DecodeHexKey(spec.key());
    if (decoded.size() != length) {
      return InvalidArgument("spec.key has {} bytes; {} needs {}, or {} hexadecimal digits",
                             spec.key().size(), CipherSpec::Cipher_Name(spec.cipher()), length, 2 * length);
    }
    spec.set_key(std::move(decoded));
  }
  const std::string_view key = spec.key();
  if (IsXts(spec.cipher()) && key.substr(0, length / 2) == key.substr(length / 2))
    return InvalidArgument("the two halves of spec.key are equal, which makes XTS unsafe; use a random key");
  return OkStatus();
}

}  // namespace tutti::block
