// The byte encodings declared in strings.h.
#include <sodium.h>

#include <cctype>

#include "base/strings.h"

namespace tutti {
namespace {

int SodiumVariant(Base64 form) {
  return form == Base64::kStandard ? sodium_base64_VARIANT_ORIGINAL
                                   : sodium_base64_VARIANT_URLSAFE_NO_PADDING;
}

}  // namespace

std::string HexEncode(std::string_view bytes) {
  std::string text(bytes.size() * 2, '\0');
  sodium_bin2hex(text.data(), text.size() + 1, reinterpret_cast<const unsigned char*>(bytes.data()),
                 bytes.size());
  return text;
}

std::optional<std::string> HexDecode(std::string_view text) {
  std::string bytes(text.size() / 2, '\0');
  if (!text.empty() && sodium_hex2bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(),
                                      text.data(), text.size(), nullptr, nullptr, nullptr) != 0) {
    return std::nullopt;
  }
  return bytes;
}

std::string Base64Encode(std::string_view bytes, Base64 form) {
  std::string text(sodium_base64_encoded_len(bytes.size(), SodiumVariant(form)) - 1, '\0');
  sodium_bin2base64(text.data(), text.size() + 1, reinterpret_cast<const unsigned char*>(bytes.data()),
                    bytes.size(), SodiumVariant(form));
  return text;
}

std::optional<std::string> Base64Decode(std::string_view text, Base64 form) {
  std::string bytes(text.size(), '\0');
  size_t length = 0;
  if (!text.empty() &&
      sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), nullptr, &length, nullptr, SodiumVariant(form)) != 0) {
    return std::nullopt;
  }
  bytes.resize(length);
  return bytes;
}

std::string UrlEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool unreserved = std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_' || c == '~';
    encoded += unreserved ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::optional<std::string> UrlDecode(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; (at = text.find('%')) != std::string_view::npos; text.remove_prefix(at + 3)) {
    const std::optional<std::string> byte = HexDecode(text.substr(at + 1, 2));
    if (!byte || byte->size() != 1) return std::nullopt;
    decoded.append(text.substr(0, at)).append(*byte);
  }
  return decoded.append(text);
}

}  // namespace tutti
