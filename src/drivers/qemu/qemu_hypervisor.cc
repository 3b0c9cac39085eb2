#include "drivers/qemu/qemu_hypervisor.h"

#include <mutex>

#include "base/log.h"
#include "base/unix_socket.h"
#include "drivers/qemu/bounded_log.h"
#include "drivers/qemu/front_ends.h"
#include "drivers/qemu/guest_watcher.h"
#include "drivers/qemu/qmp_monitor.h"

namespace tutti::qemu {
namespace {

// Also the longest that a forced stop waits behind a pass that a hung QEMU holds up.
constexpr Duration kMonitorTimeout = 20s;
constexpr Duration kLogTrimPeriod = 10s;

// A guest that this daemon has started or adopted, and has not stopped.
struct KnownGuest {
  Process process;
  std::shared_ptr<GuestWatcher> watcher;
};

class QemuHypervisor final : public Hypervisor {
 public:
  QemuHypervisor(Path root, LaunchSettings settings, EventLoop& loop)
      : root_(std::move(root)),
        settings_(std::move(settings)),
        loop_(loop),
        trimming_(loop.Every(kLogTrimPeriod, [this] { TrimLogs(); })) {}

  ~QemuHypervisor() override {
    trimming_.Cancel();
    for (auto& [id, guest] : known_) guest.watcher->Stop();
  }

  Accelerator accelerator() const override { return settings_.accelerator; }

  Status CheckPrerequisites(Firmware firmware, bool tpm) const override {
    return CheckLaunchPrerequisites(firmware, tpm);
  }

  Status Start(const GuestConfig& config, const TapOpener& open_tap,
               const std::function<void()>& on_change) override {
    RETURN_IF_ERROR(Stop(config.id));
    StatusOr<Process> qemu = LaunchGuest(config, settings_, FolderOf(config.id), open_tap);
    Status status = qemu.ok() ? Watch(config.id, *std::move(qemu), on_change) : qemu.status();
    if (!status.ok()) LogIfError(Stop(config.id), "cleaning up after a failed start");
    return status;
  }

  Status MakeExportFolder(const std::string& id) override { return PrepareExportFolder(FolderOf(id)); }

  StatusOr<Liveness> Probe(const std::string& id, const std::function<void()>& on_change) override {
    {
      const std::lock_guard lock(mutex_);
      if (const auto known = known_.find(id); known != known_.end()) {
        return known->second.process.IsRunning() ? Liveness::kAlive : Liveness::kDied;
      }
    }
    ASSIGN_OR_RETURN(std::optional<Process> qemu, Process::Adopt(FolderOf(id).qemu_identity()));
    if (!qemu) return Liveness::kAbsent;
    RETURN_IF_ERROR(Watch(id, *std::move(qemu), on_change));
    return Liveness::kAlive;
  }

  StatusOr<std::unique_ptr<Monitor>> Connect(const std::string& id) override {
    return ConnectMonitor(FolderOf(id), kMonitorTimeout);
  }

  Status Stop(const std::string& id) override {
    RETURN_IF_ERROR(EndGuest(FolderOf(id)));
    std::unique_lock lock(mutex_);
    const auto forgotten = known_.extract(id);
    lock.unlock();
    if (forgotten) forgotten.mapped().watcher->Stop();
    return OkStatus();
  }

  Status Remove(const std::string& id) override {
    RETURN_IF_ERROR(Stop(id));
    return RemovePath(FolderOf(id).root());
  }

  StatusOr<std::map<std::string, bool>> List() const override {
    ASSIGN_OR_RETURN(const std::vector<std::string> ids, ListDirectory(root_));
    std::map<std::string, bool> guests;
    for (const std::string& id : ids) {
      const StatusOr<std::optional<Process>> qemu = Process::Adopt(FolderOf(id).qemu_identity());
      guests[id] = qemu.ok() && qemu->has_value();
    }
    return guests;
  }

  StatusOr<Fd> OpenConsole(const std::string& id) override {
    return ConnectUnix(FolderOf(id).serial_socket());
  }

  StatusOr<Fd> OpenScreen(const std::string& id) override { return ConnectScreen(FolderOf(id)); }

  StatusOr<LogPiece> ReadLog(const std::string& id, int64_t offset) const override {
    return ReadLogPiece(FolderOf(id).serial_log(), offset);
  }

 private:
  GuestFolder FolderOf(const std::string& id) const { return GuestFolder(root_ / id); }

  Status Watch(const std::string& id, Process qemu, const std::function<void()>& on_change) {
    ASSIGN_OR_RETURN(Fd events, ConnectUnix(FolderOf(id).event_socket()));
    std::shared_ptr<GuestWatcher> watcher = GuestWatcher::Start(loop_, qemu, std::move(events), on_change);
    const std::lock_guard lock(mutex_);
    known_.emplace(id, KnownGuest{std::move(qemu), std::move(watcher)});
    return OkStatus();
  }

  void TrimLogs() {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, guest] : known_) {
      const GuestFolder folder = FolderOf(id);
      for (const Path& log : {folder.serial_log(), folder.process_log()})
        LogIfError(TrimLog(log), "trimming a log");
    }
  }

  const Path root_;
  const LaunchSettings settings_;
  EventLoop& loop_;
  std::mutex mutex_;  // Guards known_.
  std::map<std::string, KnownGuest> known_;
  EventLoop::Handle trimming_;
};

}  // namespace

std::unique_ptr<Hypervisor> MakeQemuHypervisor(Path root, LaunchSettings settings, EventLoop& loop) {
  return std::make_unique<QemuHypervisor>(std::move(root), std::move(settings), loop);
}

}  // namespace tutti::qemu
