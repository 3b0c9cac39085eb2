// Runs Ceph's programs. They get their whole configuration, key and all, as a file in memory, so the key is
// on no command line and no disk, and the host's own /etc/ceph plays no part.
#pragma once

#include <string>
#include <vector>

#include "base/ceph_access.h"
#include "base/json.h"
#include "base/process.h"

namespace tutti::ceph {

// Where a program finds that file.
inline constexpr char kConfigurationPath[] = "/proc/self/fd/3";

std::string ConfigurationOf(const CephAccess& access);

// "POOL/IMAGE" or "POOL/IMAGE@SNAPSHOT".
std::string SpecOf(const RbdImage& image);

// Runs "rbd" or "ceph", which `argv` starts with, and returns its output. NOT_FOUND and ALREADY_EXISTS are
// Ceph's own, a full pool is RESOURCE_EXHAUSTED, and any other failure is UNAVAILABLE.
StatusOr<std::string> RunCeph(const CephAccess& access, std::vector<std::string> argv,
                              const RunOptions& options = {}, int stdin_fd = -1);

// The same, for a subcommand that can print JSON.
StatusOr<Json> QueryCeph(const CephAccess& access, std::vector<std::string> argv,
                         const CancelToken& cancel = {});

StatusOr<int64_t> SizeOfImage(const RbdImage& image, const CancelToken& cancel = {});

}  // namespace tutti::ceph
