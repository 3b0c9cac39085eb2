// Argon2id hashes of passwords, and the threads that compute them.
#pragma once

#include <functional>
#include <string>

#include "base/status.h"
#include "base/thread_pool.h"

namespace tutti::iam {

inline constexpr size_t kMinPasswordCharacters = 8;
inline constexpr size_t kMaxPasswordBytes = 1024;

// Says why a new password is not acceptable, without repeating it.
Status CheckNewPassword(const std::string& password);

// These two take 64 MiB and about a tenth of a second: call them on a PasswordPool, never in a rule.
StatusOr<std::string> HashPassword(const std::string& password);
// An empty hash matches nothing, and takes as long as any other, so the time reveals no account.
bool PasswordMatches(const std::string& password, const std::string& hash);

// A few threads with a bounded queue, so that a flood of logins takes neither the memory nor the threads
// that other calls need. Thread-safe.
class PasswordPool {
 public:
  static constexpr size_t kMaxBacklog = 256;

  PasswordPool();

  // Queues `task`, or fails with UNAVAILABLE if too many wait already.
  Status Post(std::function<void()> task);

  void Stop() { threads_.Stop(); }

 private:
  ThreadPool threads_;
};

}  // namespace tutti::iam
