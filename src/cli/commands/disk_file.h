// A disk image on this machine, on its way to the daemon.
#pragma once

#include <string>

#include "base/fd.h"
#include "cli/frame/session.h"

namespace tutti::cli {

inline bool IsUrl(std::string_view text) { return text.find("://") != std::string_view::npos; }

class DiskFile {
 public:
  // "-" is the standard input.
  static StatusOr<DiskFile> Open(const std::string& path);

  const std::string& path() const { return path_; }

  // "sha256:HEX". It is remembered for as long as the file stays as it is, so a large file is read once.
  StatusOr<std::string> Checksum(Session& session) const;

  // Sends the file to a volume or an image that awaits it, and returns that resource once it is imported.
  StatusOr<MessagePtr> Upload(Session& session, const pb::Message& resource) const;

 private:
  DiskFile(std::string path, Fd fd, int64_t size) : path_(std::move(path)), fd_(std::move(fd)), size_(size) {}

  // Hands the file over piece by piece, until its end or until `take` says false.
  Status ReadPieces(const std::function<bool(std::string piece, int64_t done)>& take) const;

  std::string path_;
  Fd fd_;
  // Zero for a pipe, which can be read only once.
  int64_t size_;
};

// Deletes what a command made before it failed, and waits until it is gone. If it stays, the user is told.
void Discard(Session& session, const pb::Message& resource);

}  // namespace tutti::cli
