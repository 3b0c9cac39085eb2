// AES on whole disk blocks, each with its number as the IV: dm-crypt's aes-cbc-plain64 and aes-xts-plain64.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/status.h"

namespace tutti::blockd {

class BlockCipher {
 public:
  enum class Direction { kDecrypt, kEncrypt };

  // The key's length chooses between AES-128, -192 and -256. An XTS key is the data key, then the tweak key.
  static StatusOr<std::unique_ptr<BlockCipher>> Cbc(std::string_view key, uint32_t block_size);
  static StatusOr<std::unique_ptr<BlockCipher>> Xts(std::string_view key, uint32_t block_size);

  virtual ~BlockCipher() = default;

  // Works in place. False if OpenSSL failed, and the data must then not be used.
  [[nodiscard]] virtual bool Apply(Direction direction, uint64_t first_block, std::span<uint8_t> blocks) = 0;
};

}  // namespace tutti::blockd
