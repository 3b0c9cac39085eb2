// File descriptors. Every one that we open is close-on-exec; a child gets only those that it is given.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/status.h"

namespace tutti {

// Owns a descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { Close(); }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }
  void Close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

StatusOr<Pipe> MakePipe();
StatusOr<Fd> Duplicate(int fd);

// An anonymous file in memory that holds `contents`, positioned at its start.
StatusOr<Fd> MakeMemoryFile(std::string_view contents);

// Writes everything to a blocking descriptor.
Status WriteAll(int fd, std::string_view bytes);

// Reads to the end; more than `limit` bytes is an error.
StatusOr<std::string> ReadAll(int fd, size_t limit);

// False if `timeout` passed first.
bool WaitReadable(int fd, Duration timeout);

}  // namespace tutti
