#include "blockd/devices/cipher.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <vector>

#include "blockd/io/bytes.h"

namespace tutti::blockd {
namespace {

using Direction = BlockCipher::Direction;
// One 128-bit unit of AES, in a vector register.
using Unit = uint64_t __attribute__((vector_size(16)));
using Quarters = int32_t __attribute__((vector_size(16)));

// One key in one of OpenSSL's modes and in one direction.
class Aes {
 public:
  static StatusOr<Aes> Make(std::string_view mode, std::string_view key, Direction direction) {
    const std::string name = fmt::format("AES-{}-{}", key.size() * 8, mode);
    Aes aes;
    if (!aes.context_ ||
        EVP_CipherInit_ex(aes.context_.get(), EVP_get_cipherbyname(name.c_str()), nullptr,
                          reinterpret_cast<const uint8_t*>(key.data()), nullptr,
                          direction == Direction::kEncrypt ? 1 : 0) != 1 ||
        EVP_CIPHER_CTX_set_padding(aes.context_.get(), 0) != 1) {
      return Internal("OpenSSL does not offer {}", name);
    }
    return aes;
  }

  bool SetIv(const Unit& iv) {
    return EVP_CipherInit_ex(context_.get(), nullptr, nullptr, nullptr, BytesOf(iv).data(), -1) == 1;
  }

  bool Apply(void* data, size_t size) {
    auto* bytes = static_cast<uint8_t*>(data);
    int written = 0;
    return EVP_CipherUpdate(context_.get(), bytes, &written, bytes, static_cast<int>(size)) == 1 &&
           static_cast<size_t>(written) == size;
  }

 private:
  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_{EVP_CIPHER_CTX_new(),
                                                                      EVP_CIPHER_CTX_free};
};

class CbcCipher final : public BlockCipher {
 public:
  CbcCipher(Aes encrypt, Aes decrypt, uint32_t block_size)
      : encrypt_(std::move(encrypt)), decrypt_(std::move(decrypt)), block_size_(block_size) {}

  bool Apply(Direction direction, uint64_t first_block, std::span<uint8_t> blocks) override {
    Aes& aes = direction == Direction::kEncrypt ? encrypt_ : decrypt_;
    for (size_t at = 0; at < blocks.size(); at += block_size_) {
      if (!aes.SetIv(Unit{first_block++, 0}) || !aes.Apply(&blocks[at], block_size_)) return false;
    }
    return true;
  }

 private:
  Aes encrypt_;
  Aes decrypt_;
  uint32_t block_size_;
};

// XTS (IEEE 1619) is plain AES between two XORs with a mask. We make the masks and leave the AES to OpenSSL,
// because its own XTS lacks 192-bit keys and takes only one block a call.
class XtsCipher final : public BlockCipher {
 public:
  XtsCipher(Aes encrypt, Aes decrypt, Aes tweak, uint32_t block_size)
      : encrypt_(std::move(encrypt)),
        decrypt_(std::move(decrypt)),
        tweak_(std::move(tweak)),
        block_size_(block_size),
        batch_bytes_(std::max(block_size, kBatchBytes)),
        tweaks_(batch_bytes_ / block_size),
        masks_(batch_bytes_ / sizeof(Unit)) {}

  bool Apply(Direction direction, uint64_t first_block, std::span<uint8_t> blocks) override {
    Aes& aes = direction == Direction::kEncrypt ? encrypt_ : decrypt_;
    for (size_t at = 0; at < blocks.size(); at += batch_bytes_) {
      const size_t size = std::min(batch_bytes_, blocks.size() - at);
      if (!ApplyToBatch(aes, first_block + at / block_size_, &blocks[at], size)) return false;
    }
    return true;
  }

 private:
  // A batch and its masks stay in the first-level cache.
  static constexpr uint32_t kBatchBytes = 8192;

  // Multiplies by x in GF(2^128): each half shifts left, and what falls out of one enters the other.
  static Unit Double(Unit mask) {
    const Quarters signs = reinterpret_cast<Quarters>(mask) >> 31;
    const Quarters carries = __builtin_shufflevector(signs, signs, 3, 3, 1, 1) & Quarters{0x87, 0, 1, 0};
    return (mask + mask) ^ reinterpret_cast<Unit>(carries);
  }

  static void Xor(uint8_t* data, Unit mask) { Store(data, Load<Unit>(data) ^ mask); }

  bool ApplyToBatch(Aes& aes, uint64_t first_block, uint8_t* data, size_t size) {
    const size_t block_count = size / block_size_;
    const size_t units_per_block = block_size_ / sizeof(Unit);
    for (size_t block = 0; block < block_count; ++block) tweaks_[block] = Unit{first_block + block, 0};
    if (!tweak_.Apply(tweaks_.data(), block_count * sizeof(Unit))) return false;

    Unit* const masks = masks_.data();
    size_t unit = 0;
    for (size_t block = 0; block < block_count; ++block) {
      Unit mask = tweaks_[block];
      for (const size_t end = unit + units_per_block; unit < end; ++unit, mask = Double(mask)) {
        masks[unit] = mask;
        Xor(data + unit * sizeof(Unit), mask);
      }
    }
    if (!aes.Apply(data, size)) return false;
    while (unit-- > 0) Xor(data + unit * sizeof(Unit), masks[unit]);
    return true;
  }

  Aes encrypt_;
  Aes decrypt_;
  Aes tweak_;
  uint32_t block_size_;
  size_t batch_bytes_;
  std::vector<Unit> tweaks_;
  std::vector<Unit> masks_;
};

}  // namespace

StatusOr<std::unique_ptr<BlockCipher>> BlockCipher::Cbc(std::string_view key, uint32_t block_size) {
  if (key.size() != 16 && key.size() != 24 && key.size() != 32) {
    return InvalidArgument("an AES-CBC key has 16, 24 or 32 bytes, not {}", key.size());
  }
  ASSIGN_OR_RETURN(Aes encrypt, Aes::Make("CBC", key, Direction::kEncrypt));
  ASSIGN_OR_RETURN(Aes decrypt, Aes::Make("CBC", key, Direction::kDecrypt));
  return std::make_unique<CbcCipher>(std::move(encrypt), std::move(decrypt), block_size);
}

StatusOr<std::unique_ptr<BlockCipher>> BlockCipher::Xts(std::string_view key, uint32_t block_size) {
  if (key.size() != 32 && key.size() != 48 && key.size() != 64) {
    return InvalidArgument("an AES-XTS key has 32, 48 or 64 bytes, not {}", key.size());
  }
  const std::string_view data_key = key.substr(0, key.size() / 2);
  const std::string_view tweak_key = key.substr(key.size() / 2);
  if (data_key == tweak_key) return InvalidArgument("the two halves of an AES-XTS key must differ");
  ASSIGN_OR_RETURN(Aes encrypt, Aes::Make("ECB", data_key, Direction::kEncrypt));
  ASSIGN_OR_RETURN(Aes decrypt, Aes::Make("ECB", data_key, Direction::kDecrypt));
  ASSIGN_OR_RETURN(Aes tweak, Aes::Make("ECB", tweak_key, Direction::kEncrypt));
  return std::make_unique<XtsCipher>(std::move(encrypt), std::move(decrypt), std::move(tweak), block_size);
}

}  // namespace tutti::blockd
