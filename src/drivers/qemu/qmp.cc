#include "drivers/qemu/qmp.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/crypto.h"
#include "base/strings.h"
#include "base/units.h"
#include "base/unix_socket.h"

namespace tutti::qemu {
namespace {

constexpr size_t kLongestReply = 16 * kMiB;

Status RefusalOf(std::string_view command, const Json& error) {
  const std::string text =
      fmt::format("QEMU refused {}: {}", command, Abbreviate(TextIn(error, "desc"), 500));
  return TextIn(error, "class") == "DeviceNotFound" ? NotFound("{}", text) : FailedPrecondition("{}", text);
}

}  // namespace

StatusOr<Qmp> Qmp::Negotiate(Fd socket, Duration timeout) {
  Qmp qmp(std::move(socket), timeout);
  RETURN_IF_ERROR(qmp.Execute("qmp_capabilities"));
  return qmp;
}

StatusOr<Json> Qmp::Execute(std::string_view command, Json arguments, int fd) {
  // Random, as QEMU may still deliver a reply that was meant for the connection before this one.
  const std::string id = HexEncode(RandomBytes(8));
  const Json request = {{"execute", command}, {"arguments", std::move(arguments)}, {"id", id}};
  RETURN_IF_ERROR(Send(request.dump() + "\n", fd));
  const auto deadline = std::chrono::steady_clock::now() + timeout_;
  while (true) {
    ASSIGN_OR_RETURN(const std::string line, ReadLine(deadline));
    Json reply = ParsePeerJson(line);
    if (TextIn(reply, "id") != id) continue;
    if (reply.contains("error")) return RefusalOf(command, reply["error"]);
    return StatusOr<Json>(absl::in_place, std::move(reply["return"]));
  }
}

Status Qmp::Send(const std::string& text, int fd) {
  iovec data{const_cast<char*>(text.data()), text.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
  if (fd >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof fd);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  }
  // A command is far smaller than the socket's buffer.
  const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &message, MSG_NOSIGNAL | MSG_DONTWAIT));
  if (sent != static_cast<ssize_t>(text.size())) return Unavailable("QEMU has closed its monitor");
  return OkStatus();
}

StatusOr<std::string> Qmp::ReadLine(std::chrono::steady_clock::time_point deadline) {
  size_t end = received_.find('\n');
  while (end == std::string::npos) {
    if (received_.size() > kLongestReply) return Internal("QEMU's reply does not end");
    const Duration left = deadline - std::chrono::steady_clock::now();
    if (left <= 0s || !WaitReadable(socket_.get(), left)) {
      return DeadlineExceeded("QEMU has not answered for {}; stop the machine by force if this lasts",
                              FormatDuration(timeout_));
    }
    std::array<char, 16384> buffer;
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.get(), buffer.data(), buffer.size()));
    if (count <= 0) return Unavailable("QEMU has closed its monitor");
    received_.append(buffer.data(), count);
    end = received_.find('\n', received_.size() - count);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

StatusOr<Qmp> ConnectQmp(const Path& socket, Duration timeout) {
  ASSIGN_OR_RETURN(Fd connection, ConnectUnix(socket));
  return Qmp::Negotiate(std::move(connection), timeout);
}

}  // namespace tutti::qemu
