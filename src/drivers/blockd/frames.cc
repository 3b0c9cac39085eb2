#include "drivers/blockd/frames.h"

#include <endian.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

namespace tutti::blockd {
namespace {

constexpr uint32_t kMaxFrameBytes = 64U << 20U;

Status TransferError(ssize_t result) {
  if (result < 0 && errno == EAGAIN) return DeadlineExceeded("the other end of the control socket is silent");
  return Unavailable("the control socket was closed");
}

Status ReadExactly(int socket, char* into, size_t size) {
  while (size > 0) {
    const ssize_t got = recv(socket, into, size, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return TransferError(got);
    into += got;
    size -= got;
  }
  return OkStatus();
}

}  // namespace

Status SetSocketTimeout(int socket, Duration timeout) {
  const int64_t microseconds = std::chrono::ceil<std::chrono::microseconds>(timeout).count();
  const timeval value{.tv_sec = microseconds / 1'000'000, .tv_usec = microseconds % 1'000'000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    if (setsockopt(socket, SOL_SOCKET, option, &value, sizeof value) != 0) {
      return ErrnoError(errno, "setting a socket's timeout");
    }
  }
  return OkStatus();
}

Status WriteFrame(int socket, const google::protobuf::MessageLite& message) {
  std::string frame(sizeof(uint32_t), '\0');
  if (!message.AppendToString(&frame) || frame.size() > kMaxFrameBytes) {
    return ResourceExhausted("a control message is larger than {} bytes", kMaxFrameBytes);
  }
  const uint32_t length = htole32(static_cast<uint32_t>(frame.size() - sizeof length));
  std::memcpy(frame.data(), &length, sizeof length);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent <= 0) return TransferError(sent);
    rest.remove_prefix(sent);
  }
  return OkStatus();
}

Status ReadFrame(int socket, google::protobuf::MessageLite& message) {
  uint32_t length = 0;
  RETURN_IF_ERROR(ReadExactly(socket, reinterpret_cast<char*>(&length), sizeof length));
  length = le32toh(length);
  if (length > kMaxFrameBytes) return InvalidArgument("a control message of {} bytes is too large", length);
  std::string bytes(length, '\0');
  RETURN_IF_ERROR(ReadExactly(socket, bytes.data(), bytes.size()));
  if (!message.ParseFromString(bytes)) return InvalidArgument("a control message is malformed");
  return OkStatus();
}

}  // namespace tutti::blockd
