#include "drivers/ceph/programs.h"

#include <cerrno>

#include "base/address.h"
#include "base/strings.h"

namespace tutti::ceph {
namespace {

constexpr uint64_t kLargestImage = uint64_t{1} << 62U;

// The library's own lines come first. They start with the time, which would make each repeat look new.
std::string LastComplaint(const RunResult& result) {
  const std::vector<std::string> lines = Split(Trim(result.errors), '\n');
  if (lines.empty()) return fmt::format("it ended with status {}", result.exit_code);
  return Abbreviate(Trim(lines.back()), 300);
}

// The programs end with the number of the error.
Status FailureOf(const CephAccess& access, const RunResult& result) {
  switch (result.exit_code) {
    case ENOENT:
      return NotFound("Ceph says: {}", LastComplaint(result));
    case EEXIST:
      return AlreadyExists("Ceph says: {}", LastComplaint(result));
    case ENOSPC:
    case EDQUOT:
      return ResourceExhausted("Ceph's pool is full; delete what is not needed, or use another pool");
    case EACCES:
      return Unavailable("Ceph refuses client.{}; check the pool's ceph_key, and that user's capabilities",
                         access.user);
    case ETIMEDOUT:
      return Unavailable("Ceph does not answer; check the cluster's health, and the pool's ceph_monitors");
    case ESHUTDOWN:
      return Unavailable("this host is on Ceph's blocklist");
    default:
      return Unavailable("Ceph says: {}", LastComplaint(result));
  }
}

}  // namespace

std::string ConfigurationOf(const CephAccess& access) {
  std::vector<std::string> monitors;
  for (const CephMonitor& monitor : access.monitors) {
    monitors.push_back(Endpoint{monitor.address, static_cast<uint16_t>(monitor.port)}.ToString());
  }
  // Clones of the second format need no protected snapshot. Without time limits a call would wait for ever.
  return fmt::format(R"([global]
mon_host = {}
key = {}
keyring =
auth_client_required = cephx
log_file =
admin_socket =
rbd_default_clone_format = 2
client_mount_timeout = 10
rados_mon_op_timeout = 20
rados_osd_op_timeout = 45
)",
                     Join(monitors, ","), access.key);
}

std::string SpecOf(const RbdImage& image) {
  return fmt::format("{}/{}{}{}", image.access.pool, image.name, image.snapshot.empty() ? "" : "@",
                     image.snapshot);
}

StatusOr<std::string> RunCeph(const CephAccess& access, std::vector<std::string> argv,
                              const RunOptions& options, int stdin_fd) {
  RETURN_IF_ERROR(FindProgram(argv[0], "ceph-common"));
  ASSIGN_OR_RETURN(const Fd configuration, MakeMemoryFile(ConfigurationOf(access)));
  argv.insert(argv.begin() + 1, {"--conf", kConfigurationPath, "--id", access.user});
  ASSIGN_OR_RETURN(
      RunResult result,
      Run({.argv = std::move(argv), .stdin_fd = stdin_fd, .fds = {configuration.get()}}, options));
  if (result.exit_code == 0) return std::move(result.output);
  return FailureOf(access, result);
}

StatusOr<Json> QueryCeph(const CephAccess& access, std::vector<std::string> argv, const CancelToken& cancel) {
  argv.insert(argv.end(), {"--format", "json"});
  ASSIGN_OR_RETURN(const std::string json, RunCeph(access, argv, {.cancel = cancel}));
  Json answer = ParsePeerJson(json);
  if (!answer.is_null()) return StatusOr<Json>(absl::in_place, std::move(answer));
  return Unavailable("the answer of `{} {}` is not JSON", argv[0], argv[1]);
}

StatusOr<int64_t> SizeOfImage(const RbdImage& image, const CancelToken& cancel) {
  ASSIGN_OR_RETURN(const Json info, QueryCeph(image.access, {"rbd", "info", SpecOf(image)}, cancel));
  const Json& size = Member(info, "size");
  if (size.is_number_unsigned() && size.get<uint64_t>() <= kLargestImage) return size.get<int64_t>();
  return Unavailable("`rbd info` gives {} the impossible size {}", SpecOf(image),
                     Abbreviate(size.dump(), 40));
}

}  // namespace tutti::ceph
