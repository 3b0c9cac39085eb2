#include "drivers/qemu/departure.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/strings.h"
#include "base/units.h"
#include "drivers/qemu/devices.h"
#include "drivers/qemu/hardware_query.h"
#include "drivers/qemu/migration_commands.h"
#include "drivers/qemu/open_layers.h"

namespace tutti::qemu {
namespace {

// A mirror's job, its target node and its socket share one name.
constexpr std::string_view kMirrorPrefix = "mirror";
constexpr const char* kStateSocketName = "state";
// In effect no limit. QEMU's own is 128 MiB a second.
constexpr int64_t kStateBytesPerSecond = 100 * kGiB;
constexpr Duration kGreetingPatience = 20s;

std::string MirrorName(const AttachedDisk& disk) {
  return fmt::format("{}{}", kMirrorPrefix, disk.fd_sets.front());
}

StatusOr<std::vector<Json>> QueryMirrors(Qmp& qmp) {
  ASSIGN_OR_RETURN(const Json jobs, qmp.Execute("query-jobs"));
  std::vector<Json> mirrors;
  for (const Json& job : jobs) {
    if (TextIn(job, "id").starts_with(kMirrorPrefix)) mirrors.push_back(job);
  }
  return mirrors;
}

Status ErrorOfMirror(const Json& job) {
  const std::string error = TextIn(job, "error");
  return error.empty() ? OkStatus() : Unavailable("copying a disk: {}", Abbreviate(error, 500));
}

// Without `discard`, a mirror that has caught up first makes its copy exact, and any failure is an error.
Status EndMirrors(Qmp& qmp, bool discard) {
  ASSIGN_OR_RETURN(std::vector<Json> mirrors, QueryMirrors(qmp));
  for (const Json& job : mirrors) {
    // It is refused if the job has just ended, which shows below.
    qmp.Execute("block-job-cancel", {{"device", TextIn(job, "id")}, {"force", discard}}).IgnoreError();
  }
  return AwaitQemu("end the copies of the disks", [&]() -> StatusOr<bool> {
    ASSIGN_OR_RETURN(mirrors, QueryMirrors(qmp));
    for (const Json& job : mirrors) {
      if (TextIn(job, "status") != "concluded") continue;
      if (!discard) RETURN_IF_ERROR(ErrorOfMirror(job));
      RETURN_IF_ERROR(qmp.Execute("job-dismiss", {{"id", TextIn(job, "id")}}));
    }
    return mirrors.empty();
  });
}

// Any of them may never have been made.
Status CloseMirrorTargets(Qmp& qmp) {
  ASSIGN_OR_RETURN(const auto disks, SettleLayers(qmp));
  for (const auto& [name, disk] : disks) {
    qmp.Execute("closefd", {{"fdname", MirrorName(disk)}}).IgnoreError();
    RETURN_IF_ERROR(DeleteNode(qmp, MirrorName(disk)));
  }
  return OkStatus();
}

StatusOr<Json> QuerySoundMigration(Qmp& qmp) {
  ASSIGN_OR_RETURN(Json migration, qmp.Execute("query-migrate"));
  const std::string status = TextIn(migration, "status");
  if (status == "failed" || status.starts_with("cancel")) {
    const std::string error = TextIn(migration, "error-desc");
    return Unavailable("copying the memory: {}", error.empty() ? "the stream broke" : Abbreviate(error, 500));
  }
  return StatusOr<Json>(absl::in_place, std::move(migration));
}

class QmpDeparture final : public Departure {
 public:
  explicit QmpDeparture(Qmp qmp) : qmp_(std::move(qmp)) {}

  // QEMU may be waiting for a receiver that has fallen silent.
  ~QmpDeparture() override {
    for (const Fd& stream : streams_) {
      shutdown(stream.get(), SHUT_RDWR);
      // A socket whose buffer is full does not become writable by that, and QEMU would never see the error.
      const int roomy = 64 * kMiB;
      setsockopt(stream.get(), SOL_SOCKET, SO_SNDBUFFORCE, &roomy, sizeof roomy);
    }
  }

  StatusOr<Hardware> Describe() override {
    RETURN_IF_ERROR(CheckStillRuns());
    ASSIGN_OR_RETURN(disks_, SettleLayers(qmp_));
    return QueryHardware(qmp_);
  }

  Status MirrorDisk(const std::string& name, Fd stream) override {
    const auto disk = disks_.find(name);
    if (disk == disks_.end()) return NotFound("the guest has no disk {}", name);
    // QEMU would hold the guest up while it waited for the server's first words.
    if (!WaitReadable(stream.get(), kGreetingPatience)) return Unavailable("the receiver does not answer");
    const std::string mirror = MirrorName(disk->second);
    RETURN_IF_ERROR(PassStream(mirror, std::move(stream)));
    RETURN_IF_ERROR(qmp_.Execute("blockdev-add", {{"driver", "nbd"},
                                                  {"node-name", mirror},
                                                  {"export", name},
                                                  {"discard", "unmap"},
                                                  {"server", {{"type", "fd"}, {"str", mirror}}}}));
    // In the background, so that the guest's own writes never depend on the receiver. QEMU 7.2 has also been
    // seen to die when a mirror in the mode write-blocking lost its target.
    return qmp_
        .Execute("blockdev-mirror", {{"job-id", mirror},
                                     {"device", LayerNodeName(disk->second.fd_sets.front())},
                                     {"target", mirror},
                                     {"sync", "full"},
                                     {"auto-dismiss", false}})
        .status();
  }

  StatusOr<CopyProgress> DiskProgress() override {
    RETURN_IF_ERROR(CheckStillRuns());
    ASSIGN_OR_RETURN(const std::vector<Json> mirrors, QueryMirrors(qmp_));
    CopyProgress progress{.caught_up = true};
    for (const Json& job : mirrors) {
      RETURN_IF_ERROR(ErrorOfMirror(job));
      const int64_t total = std::min(AmountIn(job, "total-progress"), kLargestAmount - progress.total_bytes);
      progress.done_bytes += std::min(AmountIn(job, "current-progress"), total);
      progress.total_bytes += total;
      progress.caught_up = progress.caught_up && TextIn(job, "status") == "ready";
    }
    return progress;
  }

  Status SendState(Fd stream) override {
    // The second slows a guest down that dirties its memory faster than the network carries it.
    RETURN_IF_ERROR(EnableMigrationCapabilities(qmp_, {"pause-before-switchover", "auto-converge"}));
    RETURN_IF_ERROR(qmp_.Execute("migrate-set-parameters", {{"max-bandwidth", kStateBytesPerSecond}}));
    RETURN_IF_ERROR(PassStream(kStateSocketName, std::move(stream)));
    return qmp_.Execute("migrate", {{"uri", fmt::format("fd:{}", kStateSocketName)}}).status();
  }

  StatusOr<CopyProgress> StateProgress() override {
    RETURN_IF_ERROR(DiskProgress());
    ASSIGN_OR_RETURN(const Json migration, QuerySoundMigration(qmp_));
    const Json& memory = Member(migration, "ram");
    const int64_t total = AmountIn(memory, "total");
    return CopyProgress{.done_bytes = total - std::min(AmountIn(memory, "remaining"), total),
                        .total_bytes = total,
                        .caught_up = TextIn(migration, "status") == "pre-switchover"};
  }

  Status FinishMirrors() override {
    RETURN_IF_ERROR(EndMirrors(qmp_, /*discard=*/false));
    return CloseMirrorTargets(qmp_);
  }

  Status FinishState() override {
    RETURN_IF_ERROR(qmp_.Execute("migrate-continue", {{"state", "pre-switchover"}}));
    return AwaitQemu("send the last of the memory", [&]() -> StatusOr<bool> {
      ASSIGN_OR_RETURN(const Json migration, QuerySoundMigration(qmp_));
      return TextIn(migration, "status") == "completed";
    });
  }

 private:
  Status PassStream(const std::string& name, Fd stream) {
    streams_.push_back(std::move(stream));
    return qmp_.Execute("getfd", {{"fdname", name}}, streams_.back().get()).status();
  }

  Status CheckStillRuns() {
    ASSIGN_OR_RETURN(const std::string status, QueryRunStatus(qmp_));
    if (status == "running" || status == "finish-migrate") return OkStatus();
    return FailedPrecondition("the guest no longer runs (QEMU says {})", Quote(Abbreviate(status, 40)));
  }

  Qmp qmp_;
  std::map<std::string, AttachedDisk> disks_;
  std::vector<Fd> streams_;
};

}  // namespace

std::unique_ptr<Departure> MakeDeparture(Qmp qmp) { return std::make_unique<QmpDeparture>(std::move(qmp)); }

Status RecallGuest(Qmp& qmp) {
  RETURN_IF_ERROR(qmp.Execute("migrate_cancel"));
  RETURN_IF_ERROR(AwaitQemu("cancel the migration", [&]() -> StatusOr<bool> {
    ASSIGN_OR_RETURN(const Json migration, qmp.Execute("query-migrate"));
    const std::string status = TextIn(migration, "status");
    ASSIGN_OR_RETURN(const std::string run, QueryRunStatus(qmp));
    const bool ended = status.empty() || status == "cancelled" || status == "failed" || status == "completed";
    return ended && run != "finish-migrate";
  }));
  qmp.Execute("closefd", {{"fdname", kStateSocketName}}).IgnoreError();
  RETURN_IF_ERROR(EndMirrors(qmp, /*discard=*/true));
  RETURN_IF_ERROR(CloseMirrorTargets(qmp));
  ASSIGN_OR_RETURN(const std::string run, QueryRunStatus(qmp));
  return run == "postmigrate" || run == "paused" ? qmp.Execute("cont").status() : OkStatus();
}

}  // namespace tutti::qemu
