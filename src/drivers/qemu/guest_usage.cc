#include "drivers/qemu/guest_usage.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "base/process.h"
#include "base/process_usage.h"
#include "base/unix_socket.h"
#include "drivers/qemu/devices.h"
#include "drivers/qemu/qmp.h"

namespace tutti::qemu {
namespace {

constexpr Duration kUsageTimeout = 2s;

// ConnectUnix would wait for as long as a hung QEMU leaves its queue of connections full.
StatusOr<Fd> ConnectWithoutWaiting(const Path& path) {
  ASSIGN_OR_RETURN(const ShortSocketPath short_path, ShortSocketPath::For(path));
  sockaddr_un address{.sun_family = AF_UNIX};
  short_path.name.copy(address.sun_path, sizeof(address.sun_path) - 1);
  Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return ErrnoError(errno, path.native());
  }
  return connection;
}

}  // namespace

// The monitor for screens is never held for long, unlike the reconciler's.
Status CountDiskWork(const GuestFolder& folder, GuestUsage& usage) {
  ASSIGN_OR_RETURN(Fd connection, ConnectWithoutWaiting(folder.screen_socket()));
  ASSIGN_OR_RETURN(Qmp qmp, Qmp::Negotiate(std::move(connection), kUsageTimeout));
  ASSIGN_OR_RETURN(const Json backends, qmp.Execute("query-blockstats"));
  const std::string prefix = DiskDeviceId("");
  for (const Json& backend : backends) {
    // The device's id, alone or inside a path.
    const std::string device = TextIn(backend, "qdev");
    const size_t id = device.find(prefix);
    if (id == std::string::npos) continue;
    const std::string name = device.substr(id + prefix.size(), device.find('/', id) - id - prefix.size());
    if (name.find('.') != std::string::npos) continue;  // The seed is no volume.
    const Json& stats = Member(backend, "stats");
    usage.disks[name] = {AmountIn(stats, "rd_operations"), AmountIn(stats, "wr_operations"),
                         AmountIn(stats, "rd_bytes"), AmountIn(stats, "wr_bytes")};
  }
  return OkStatus();
}

StatusOr<GuestUsage> ReadGuestUsage(const GuestFolder& folder) {
  ASSIGN_OR_RETURN(const std::optional<Process> qemu, Process::Adopt(folder.qemu_identity()));
  if (!qemu) return Unavailable("the guest has no process");
  ASSIGN_OR_RETURN(const ProcessUsage process, ReadProcessUsage(qemu->pid()));
  GuestUsage usage{.run = fmt::format("{} {}", qemu->pid(), process.start_seconds),
                   .user_seconds = process.user_seconds,
                   .system_seconds = process.system_seconds,
                   .resident_bytes = process.resident_bytes - process.resident_file_bytes};
  // A process that is stopped, or stuck in the kernel, would only collect our connections.
  if (process.state == 'R' || process.state == 'S') CountDiskWork(folder, usage).IgnoreError();
  return usage;
}

}  // namespace tutti::qemu
