#include "drivers/qemu/qemu_migrator.h"

#include <fcntl.h>

#include "base/socket_pair.h"
#include "base/strings.h"
#include "base/unix_socket.h"
#include "drivers/qemu/bounded_log.h"
#include "drivers/qemu/departure.h"
#include "drivers/qemu/devices.h"
#include "drivers/qemu/guest_folder.h"
#include "drivers/qemu/host_facts.h"
#include "drivers/qemu/launcher.h"
#include "drivers/qemu/migration_commands.h"
#include "drivers/qemu/open_layers.h"

namespace tutti::qemu {
namespace {

constexpr Duration kMigrationCommandTimeout = 20s;

// The files that last as long as the machine, but for the log.
std::map<std::string, Path> LastingFilesOf(const GuestFolder& folder) {
  return {{"uefi", folder.uefi_variables(Firmware::kUefi)},
          {"secure-uefi", folder.uefi_variables(Firmware::kSecureUefi)},
          {"tpm", folder.tpm_state() / "tpm2-00.permall"}};
}

// The TPM's folder belongs to swtpm, so a link or a pipe in it must not be trusted.
Status AddFileIfAny(const std::string& name, const Path& path, GuestFiles& files) {
  const StatusOr<Fd> file = OpenFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (absl::IsNotFound(file.status())) return OkStatus();
  RETURN_IF_ERROR(file);
  ASSIGN_OR_RETURN(files[name], Annotate(ReadAll(file->get(), kMiB), path.native()));
  return OkStatus();
}

StatusOr<std::string> ReadLogTail(const Path& path) {
  std::string tail;
  LogPiece piece;
  do {
    ASSIGN_OR_RETURN(piece, ReadLogPiece(path, piece.next_offset));
    tail += piece.data;
  } while (!piece.data.empty() && std::ssize(tail) < kLogBytesKept);
  return tail;
}

class QemuMigrator final : public Migrator {
 public:
  explicit QemuMigrator(Path root) : root_(std::move(root)) {}

  std::set<std::string> CpuFeatures() const override {
    return ParseCpuFlags(ReadFile("/proc/cpuinfo").value_or(""));
  }

  StatusOr<GuestFiles> ReadFiles(const std::string& id) const override {
    const GuestFolder folder = FolderOf(id);
    GuestFiles files;
    for (const auto& [name, path] : LastingFilesOf(folder)) RETURN_IF_ERROR(AddFileIfAny(name, path, files));
    RETURN_IF_ERROR(AddFileIfAny(kSeedFile, folder.seed(), files));
    ASSIGN_OR_RETURN(files[kLogFile], ReadLogTail(folder.serial_log()));
    return files;
  }

  Status WriteFiles(const std::string& id, const GuestFiles& files) override {
    const GuestFolder folder = FolderOf(id);
    RETURN_IF_ERROR(MakeDirectories(folder.root()));
    for (const auto& [name, path] : LastingFilesOf(folder)) {
      if (!files.contains(name)) continue;
      RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
      RETURN_IF_ERROR(WriteFileAtomically(path, files.at(name)));
    }
    // In place, as QEMU may have it open.
    return files.contains(kLogFile) ? WriteFile(folder.serial_log(), files.at(kLogFile)) : OkStatus();
  }

  StatusOr<std::unique_ptr<Departure>> Depart(const std::string& id) override {
    ASSIGN_OR_RETURN(Qmp qmp, Connect(id));
    return MakeDeparture(std::move(qmp));
  }

  Status Recall(const std::string& id) override {
    ASSIGN_OR_RETURN(Qmp qmp, Connect(id));
    return RecallGuest(qmp);
  }

  Status ExportDisks(const std::string& id, const std::vector<std::string>& names) override {
    ASSIGN_OR_RETURN(Qmp qmp, Connect(id));
    ASSIGN_OR_RETURN(const auto disks, SettleLayers(qmp));
    ASSIGN_OR_RETURN(const Fd listener, ListenUnix(FolderOf(id).disk_socket()));
    RETURN_IF_ERROR(qmp.Execute("getfd", {{"fdname", "disks"}}, listener.get()));
    RETURN_IF_ERROR(
        qmp.Execute("nbd-server-start", {{"addr", {{"type", "fd"}, {"data", {{"str", "disks"}}}}}}));
    for (const std::string& name : names) {
      if (!disks.contains(name)) return NotFound("the guest has no disk {}", name);
      const std::string node = LayerNodeName(disks.at(name).fd_sets.front());
      RETURN_IF_ERROR(qmp.Execute("block-export-add", {{"type", "nbd"},
                                                       {"id", "export-" + node},
                                                       {"node-name", node},
                                                       {"name", name},
                                                       {"writable", true}}));
    }
    return OkStatus();
  }

  StatusOr<Fd> OpenDiskStream(const std::string& id) override {
    return ConnectUnix(FolderOf(id).disk_socket());
  }

  StatusOr<Fd> OpenStateStream(const std::string& id) override {
    ASSIGN_OR_RETURN(Qmp qmp, Connect(id));
    ASSIGN_OR_RETURN(SocketPair ends, MakeSocketPair());
    // It takes the locks of shared disks only when it is run, so that until then the sender can have them
    // back.
    RETURN_IF_ERROR(EnableMigrationCapabilities(qmp, {"late-block-activate"}));
    RETURN_IF_ERROR(qmp.Execute("getfd", {{"fdname", "state"}}, ends.theirs.get()));
    RETURN_IF_ERROR(qmp.Execute("migrate-incoming", {{"uri", "fd:state"}}));
    return std::move(ends.ours);
  }

  Status CloseDiskExports(const std::string& id) override {
    if (!PathExists(FolderOf(id).disk_socket())) return OkStatus();
    ASSIGN_OR_RETURN(Qmp qmp, Connect(id));
    RETURN_IF_ERROR(qmp.Execute("nbd-server-stop"));
    return RemovePath(FolderOf(id).disk_socket());
  }

  Status AwaitState(const std::string& id) override {
    ASSIGN_OR_RETURN(Qmp qmp, Connect(id));
    return AwaitQemu("take the guest in", [&]() -> StatusOr<bool> {
      ASSIGN_OR_RETURN(const std::string status, QueryRunStatus(qmp));
      if (status == "inmigrate" || status == "paused") return status == "paused";
      return FailedPrecondition("the guest stopped on its way (QEMU says {})", Quote(Abbreviate(status, 40)));
    });
  }

  Status Arrive(const std::string& id) override {
    ASSIGN_OR_RETURN(Qmp qmp, Connect(id));
    ASSIGN_OR_RETURN(const std::string status, QueryRunStatus(qmp));
    if (status == "paused") RETURN_IF_ERROR(qmp.Execute("cont"));
    // In milliseconds. It is repeated, as other hosts may still be learning of the move.
    return qmp.Execute("announce-self", {{"initial", 50}, {"max", 550}, {"rounds", 8}, {"step", 100}})
        .status();
  }

  std::string Complaints(const std::string& id) const override { return ReadComplaints(FolderOf(id)); }

 private:
  GuestFolder FolderOf(const std::string& id) const { return GuestFolder(root_ / id); }

  StatusOr<Qmp> Connect(const std::string& id) const {
    return ConnectQmp(FolderOf(id).monitor_socket(), kMigrationCommandTimeout);
  }

  const Path root_;
};

}  // namespace

std::unique_ptr<Migrator> MakeQemuMigrator(Path root) {
  return std::make_unique<QemuMigrator>(std::move(root));
}

}  // namespace tutti::qemu
