#include "daemon/core_part.h"

#include "api/native/plan_methods.h"
#include "api/native/system_methods.h"
#include "api/transport/reflection.h"
#include "base/log.h"
#include "base/units.h"
#include "cloud/core/days.h"
#include "cloud/core/projects.h"
#include "cloud/core/quota.h"
#include "cloud/core/requests.h"
#include "cloud/core/unreadable.h"
#include "daemon/settings/values.h"
#include "live/fleet/diagnosis.h"

namespace tutti::daemon {

void CorePart::DeclareFlags(Flags& flags) {
  flags.Add(
      "default-quota", default_quota_,
      "A limit for new projects, such as cores=16 or ssd_bytes=200G; -1 is unlimited. Those not given are "
      "cores=8, memory_bytes=16G, ssd_bytes=100G, hdd_bytes=200G, networks=4, floating_ips=2, and 100 of "
      "each other kind.");
  flags.Add("audit-retention", audit_retention_, "How long the audit log keeps an event.");
  flags.Add("time-zone", time_zone_,
            "The zone whose days bills, traffic and uptime follow, such as Europe/Berlin. By default, the "
            "one it had before, or UTC.");
}

StatusOr<core::Footprint> CorePart::DefaultQuota() const {
  ASSIGN_OR_RETURN(core::Footprint quota, Annotate(ParseLimits(default_quota_), "--default-quota"));
  // Those that were given stay.
  quota.insert({{"cores", 8},
                {"memory_bytes", 16 * kGiB},
                {"ssd_bytes", 100 * kGiB},
                {"hdd_bytes", 200 * kGiB},
                {"networks", 4},
                {"floating_ips", 2}});
  return quota;
}

core::RefusalLog& CorePart::OpenRefusalLog(const Path& data_dir, const Clock& clock) {
  refusals_ = std::make_unique<live::RefusalFile>(data_dir / "refusals.log", clock, audit_retention_);
  return *refusals_;
}

Status CorePart::Wire(Wiring& wiring) {
  if (audit_retention_ < 1s) return InvalidArgument("--audit-retention must be at least 1s");
  core::RegisterProjects(wiring.cloud.kinds());
  api::AddSystemMethods(wiring.methods, *refusals_,
                        live::DiagnoseAllHosts(wiring.cloud, wiring.peers,
                                               [&runner = wiring.reconcilers] { return runner.Diagnose(); }));
  api::AddPlanMethods(wiring.methods);
  api::AddReflection(wiring.methods);
  return OkStatus();
}

Status CorePart::Start(Wiring& wiring) {
  core::Cloud& cloud = wiring.cloud;
  RETURN_IF_ERROR(
      Annotate(core::CheckQuotaNames(cloud.kinds(), cloud.settings().default_quota), "--default-quota"));
  RETURN_IF_ERROR(core::PassOverUnreadable(cloud.Commit(core::Caller::System(), core::EnsureDefaultProject)));
  RETURN_IF_ERROR(
      Annotate(cloud.Commit(core::Caller::System(),
                            [&](core::Transaction& txn) { return core::SetTimeZone(txn, time_zone_); }),
               "--time-zone"));
  const auto sweep = [this, &wiring] {
    sweeper_.Post([this, &wiring] {
      if (wiring.fleet.is_leader()) LogIfError(Sweep(wiring.cloud), "sweeping the store");
      LogIfError(refusals_->Expire(), "sweeping the refused calls");
    });
  };
  sweep();
  sweep_timer_ = wiring.loop.Every(std::min<Duration>(1h, audit_retention_), sweep);
  return OkStatus();
}

void CorePart::Stop() {
  sweep_timer_.Cancel();
  stopping_.Cancel();
  sweeper_.Stop();
}

Status CorePart::Sweep(core::Cloud& cloud) {
  const core::Caller system = core::Caller::System();
  for (bool more = true; more && !stopping_.cancelled();) {
    ASSIGN_OR_RETURN(more, cloud.Commit(system, [&](core::Transaction& txn) {
      return core::ExpireEvents(txn, txn.now() - audit_retention_);
    }));
  }
  std::string cursor;
  do {
    ASSIGN_OR_RETURN(cursor, cloud.Commit(system, [&](core::Transaction& txn) {
      return core::ExpireRequests(txn, cursor);
    }));
  } while (!cursor.empty() && !stopping_.cancelled());
  return OkStatus();
}

}  // namespace tutti::daemon
