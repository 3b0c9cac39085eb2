// A blocking client of the QEMU Machine Protocol. It skips events; guest_watcher.h reads those.
// A guest that took over its QEMU could answer anything, so read replies only through base/json.h.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/files.h"
#include "base/json.h"

namespace tutti::qemu {

// Beyond any disk or memory, and small enough to be added to another or multiplied by 100.
inline constexpr int64_t kLargestAmount = int64_t{1} << 55U;

// A size, a rate or a count in a reply.
inline int64_t AmountIn(const Json& object, const char* name) {
  return std::clamp<int64_t>(NumberIn(object, name), 0, kLargestAmount);
}

class Qmp {
 public:
  // Takes a connected socket. Returns once QEMU has built the machine and answers.
  static StatusOr<Qmp> Negotiate(Fd socket, Duration timeout = 60s);

  // Returns the command's result, and passes `fd` with it if that is not -1. QEMU's refusal is NOT_FOUND for
  // a device that does not exist, else FAILED_PRECONDITION; a lost connection is UNAVAILABLE.
  StatusOr<Json> Execute(std::string_view command, Json arguments = Json::object(), int fd = -1);

 private:
  Qmp(Fd socket, Duration timeout) : socket_(std::move(socket)), timeout_(timeout) {}

  Status Send(const std::string& text, int fd);
  StatusOr<std::string> ReadLine(std::chrono::steady_clock::time_point deadline);

  Fd socket_;
  Duration timeout_;
  std::string received_;
};

// `timeout` is for each command.
StatusOr<Qmp> ConnectQmp(const Path& socket, Duration timeout);

}  // namespace tutti::qemu
