#include "cloud/iam/passwords.h"

#include <sodium.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"

namespace tutti::iam {

Status CheckNewPassword(const std::string& password) {
  const size_t characters =
      std::ranges::count_if(password, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
  if (characters < kMinPasswordCharacters) {
    return InvalidArgument("the password is too short: it needs at least {} characters",
                           kMinPasswordCharacters);
  }
  if (password.size() > kMaxPasswordBytes) {
    return InvalidArgument("the password is longer than the limit of {} bytes", kMaxPasswordBytes);
  }
  return OkStatus();
}

StatusOr<std::string> HashPassword(const std::string& password) {
  InitSodium();
  std::array<char, crypto_pwhash_STRBYTES> hash{};
  if (crypto_pwhash_str_alg(hash.data(), password.data(), password.size(), crypto_pwhash_OPSLIMIT_INTERACTIVE,
                            crypto_pwhash_MEMLIMIT_INTERACTIVE, crypto_pwhash_ALG_ARGON2ID13) != 0) {
    return Unavailable("the host lacks the memory to hash a password; try again later");
  }
  return std::string(hash.data());
}

bool PasswordMatches(const std::string& password, const std::string& hash) {
  if (hash.empty()) {
    HashPassword(password).IgnoreError();
    return false;
  }
  InitSodium();
  return crypto_pwhash_str_verify(hash.c_str(), password.data(), password.size()) == 0;
}

PasswordPool::PasswordPool()
    : threads_("password", std::clamp(std::thread::hardware_concurrency() / 4, 1U, 4U)) {}

Status PasswordPool::Post(std::function<void()> task) {
  if (threads_.backlog() >= kMaxBacklog) {
    return Unavailable("too many passwords are being checked at once; try again in a moment");
  }
  threads_.Post(std::move(task));
  return OkStatus();
}

}  // namespace tutti::iam
