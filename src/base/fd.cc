#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/units.h"

namespace tutti {

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    Close();
    fd_ = other.Release();
  }
  return *this;
}

void Fd::Close() {
  if (valid()) close(Release());
}

StatusOr<Pipe> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError(errno, "making a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

StatusOr<Fd> Duplicate(int fd) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 3));
  if (!copy.valid()) return ErrnoError(errno, "duplicating a descriptor");
  return copy;
}

StatusOr<Fd> MakeMemoryFile(std::string_view contents) {
  Fd file(memfd_create("tutti", MFD_CLOEXEC));
  if (!file.valid()) return ErrnoError(errno, "making a file in memory");
  RETURN_IF_ERROR(WriteAll(file.get(), contents));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return ErrnoError(errno, "writing");
    bytes.remove_prefix(written);
  }
  return OkStatus();
}

StatusOr<std::string> ReadAll(int fd, size_t limit) {
  std::string contents;
  std::array<char, 16384> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    if (count < 0) return ErrnoError(errno, "reading");
    if (count == 0) return contents;
    contents.append(buffer.data(), count);
    if (contents.size() > limit)
      return OutOfRange("it is larger than {}", FormatSize(static_cast<int64_t>(limit)));
  }
}

bool WaitReadable(int fd, Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    pollfd watched{.fd = fd, .events = POLLIN};
    const int ready = poll(&watched, 1, static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX)));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

}  // namespace tutti
