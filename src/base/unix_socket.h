// Unix stream sockets at paths of any length.
#pragma once

#include <string>

#include "base/fd.h"
#include "base/files.h"

namespace tutti {

// A name for `path` that fits a socket address (107 bytes): the path itself, or one through a descriptor
// of its folder. Valid in this process, while the object lives.
struct ShortSocketPath {
  static StatusOr<ShortSocketPath> For(const Path& path);

  std::string name;
  Fd folder;
};

// Replaces whatever is at `path` with a listening socket of mode 0600.
StatusOr<Fd> ListenUnix(const Path& path);

StatusOr<Fd> ConnectUnix(const Path& path);

}  // namespace tutti
