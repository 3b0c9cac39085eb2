// A login to a MySQL or MariaDB server, which can do one thing: change its own password.
#pragma once

#include <memory>
#include <string>

#include "base/status.h"

struct st_mysql;

namespace tutti::mysql {

struct Address {
  // The absolute path of a socket, or IP:PORT on loopback: a new password travels in the clear.
  static StatusOr<Address> Parse(const std::string& text);

  std::string socket;
  std::string host;
  unsigned port = 0;
};

// For one thread. Each call gives up after a few seconds.
class Session {
 public:
  // UNAUTHENTICATED if the server refuses the user or the password, and otherwise UNAVAILABLE.
  static StatusOr<Session> LogIn(const Address& address, const std::string& user,
                                 const std::string& password);

  // Takes hexadecimal digits only. After FAILED_PRECONDITION the password is as it was; after UNAVAILABLE it
  // may be either.
  Status SetOwnPassword(const std::string& password);

 private:
  struct Closer {
    void operator()(st_mysql* connection) const;
  };

  std::unique_ptr<st_mysql, Closer> connection_;
};

}  // namespace tutti::mysql
