#include "drivers/images/pieces.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "base/digest/digest.h"
#include "base/strings.h"
#include "base/units.h"
#include "drivers/images/file_io.h"

namespace tutti::images {
namespace {

constexpr int64_t kPieceBytes = kMiB;
constexpr Duration kLongestSilence = 1min;

// A frame is an offset, a length, and that many bytes. These two offsets end the stream.
constexpr int64_t kChecksumFrame = -1;
constexpr int64_t kErrorFrame = -2;
constexpr size_t kNumberBytes = 8;

int64_t FromLittleEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t i = kNumberBytes; i-- > 0;) number = number << 8U | static_cast<uint8_t>(bytes[i]);
  return static_cast<int64_t>(number);
}

Status AwaitSocket(int socket, short events, const CancelToken& cancel) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestSilence;
  while (std::chrono::steady_clock::now() < deadline) {
    if (cancel.cancelled()) return Cancelled("the copy was cancelled");
    pollfd waited{.fd = socket, .events = events};
    if (poll(&waited, 1, 200) > 0) return OkStatus();
  }
  return Unavailable("the copy has stalled");
}

Status ReceiveAll(int socket, std::string& buffer, const CancelToken& cancel) {
  for (size_t done = 0; done < buffer.size();) {
    RETURN_IF_ERROR(AwaitSocket(socket, POLLIN, cancel));
    const ssize_t count = recv(socket, buffer.data() + done, buffer.size() - done, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count <= 0) return Unavailable("the copy was cut");
    done += count;
  }
  return OkStatus();
}

Status SendFrame(int socket, int64_t offset, std::string_view bytes, Digest& hash,
                 const CancelToken& cancel) {
  const std::string header = LittleEndian(offset) + LittleEndian(std::ssize(bytes));
  hash.Add(header);
  hash.Add(bytes);
  RETURN_IF_ERROR(SendAll(socket, header, cancel));
  return SendAll(socket, bytes, cancel);
}

Status DamagedStream() { return Unavailable("the copy was damaged on its way: its checksum does not match"); }

}  // namespace

Status ReadPieces(DiskReader& reader, int64_t size, const PieceSink& sink) {
  std::string buffer;
  ASSIGN_OR_RETURN(int64_t offset, reader.NextData(0, size));
  while (offset < size) {
    buffer.resize(std::min(kPieceBytes, size - offset));
    RETURN_IF_ERROR(reader.ReadAt(offset, buffer));
    RETURN_IF_ERROR(sink(offset, IsAllZeros(buffer) ? std::string_view() : buffer));
    ASSIGN_OR_RETURN(offset, reader.NextData(offset + std::ssize(buffer), size));
  }
  return OkStatus();
}

Status WritePieces(const Pieces& pieces, const Path& path, int64_t size) {
  return CreateDurably(path, [&](int fd) -> Status {
    RETURN_IF_ERROR(SetFileSize(fd, size));
    return pieces([&](int64_t offset, std::string_view bytes) { return WriteSparse(fd, offset, bytes); });
  });
}

Status SendPieces(const Pieces& pieces, int socket, const CancelToken& cancel) {
  Digest hash;
  Status sending;
  Status result = pieces([&](int64_t offset, std::string_view bytes) {
    return sending = SendFrame(socket, offset, bytes, hash, cancel);
  });
  RETURN_IF_ERROR(sending);
  Digest unused;
  if (result.ok()) return SendFrame(socket, kChecksumFrame, hash.Finish(), unused, cancel);
  RETURN_IF_ERROR(SendFrame(socket, kErrorFrame, Abbreviate(MessageOf(result), 1000), unused, cancel));
  return result;
}

Status ReceivePieces(int socket, int64_t size, const CancelToken& cancel, const PieceSink& sink) {
  Digest hash;
  std::string header(2 * kNumberBytes, '\0');
  std::string bytes;
  while (true) {
    RETURN_IF_ERROR(ReceiveAll(socket, header, cancel));
    const int64_t offset = FromLittleEndian(header);
    const int64_t length = FromLittleEndian(std::string_view(header).substr(kNumberBytes));
    if (length < 0 || length > kPieceBytes || offset < kErrorFrame) return DamagedStream();
    bytes.resize(length);
    RETURN_IF_ERROR(ReceiveAll(socket, bytes, cancel));
    if (offset == kChecksumFrame) return bytes == hash.Finish() ? OkStatus() : DamagedStream();
    if (offset == kErrorFrame)
      return FailedPrecondition("{}", Printable(bytes.empty() ? "the sender gave no reason" : bytes));
    if (offset > size - length) return DamagedStream();
    hash.Add(header);
    hash.Add(bytes);
    RETURN_IF_ERROR(sink(offset, bytes));
  }
}

Status SendAll(int socket, std::string_view bytes, const CancelToken& cancel) {
  while (!bytes.empty()) {
    RETURN_IF_ERROR(AwaitSocket(socket, POLLOUT, cancel));
    const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count < 0) return Unavailable("the copy was cut");
    bytes.remove_prefix(count);
  }
  return OkStatus();
}

std::string LittleEndian(int64_t number) {
  std::string bytes;
  for (size_t i = 0; i < kNumberBytes; ++i)
    bytes += static_cast<char>(static_cast<uint64_t>(number) >> (8 * i));
  return bytes;
}

}  // namespace tutti::images
