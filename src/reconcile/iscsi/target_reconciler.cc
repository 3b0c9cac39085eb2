#include "reconcile/iscsi/target_reconciler.h"

#include <algorithm>

#include "cloud/iscsi/targets.h"
#include "cloud/storage/attachment.h"
#include "tutti/records/iscsi.pb.h"
#include "tutti/v1/network.pb.h"

namespace tutti::reconcile {
namespace {

// A router that is made anew changes no record.
constexpr Duration kTargetCheckInterval = 1min;

Status NoteOpen(core::Transaction& txn, const v1::IscsiTarget& target, const std::string& volume, bool open) {
  const auto edit = [&](v1::IscsiTarget&, core::PrivatePart& part) {
    auto record = part.As<records::IscsiTargetRecord>();
    auto& volumes = *record.mutable_open_volumes();
    const auto found = std::find(volumes.begin(), volumes.end(), volume);
    if (open && found == volumes.end()) record.add_open_volumes(volume);
    if (!open && found != volumes.end()) volumes.erase(found);
    part.Set(record);
    return OkStatus();
  };
  return txn.Amend<v1::IscsiTarget>(core::KeyOf(target), edit).status();
}

// One volume a transaction: all of a large target's would not fit in one.
StatusOr<storage::Disks> OpenVolume(Pass& pass, const v1::IscsiTarget& target, const std::string& volume) {
  return pass.Commit([&](core::Transaction& txn) -> StatusOr<storage::Disks> {
    RETURN_IF_ERROR(NoteOpen(txn, target, volume, true));
    return storage::OpenDisks(txn, target.metadata().project(), {volume}, iscsi::UserOf(target));
  });
}

Status CloseVolumesExcept(Pass& pass, const v1::IscsiTarget& target, const std::set<std::string>& kept) {
  const auto record = pass.private_part().As<records::IscsiTargetRecord>();
  for (const std::string& volume : record.open_volumes()) {
    if (kept.contains(volume)) continue;
    RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) {
      RETURN_IF_ERROR(NoteOpen(txn, target, volume, false));
      return storage::CloseDisk(txn, target.metadata().project(), volume, iscsi::UserOf(target));
    }));
  }
  return OkStatus();
}

// The LUNs that can be exported now, and the outcome that the others leave.
struct OpenedLuns {
  std::map<std::string, iscsi::LunPlan> by_volume;
  Outcome outcome = Outcome::Done(kTargetCheckInterval);
};

StatusOr<OpenedLuns> OpenLuns(Pass& pass, const v1::IscsiTarget& target) {
  OpenedLuns opened;
  for (const v1::Lun& lun : target.spec().luns()) {
    const StatusOr<storage::Disks> disks = OpenVolume(pass, target, lun.volume());
    if (absl::IsFailedPrecondition(disks.status())) {
      opened.outcome = Outcome::Failed(Annotate(disks.status(), fmt::format("LUN {}", lun.number())));
      continue;
    }
    RETURN_IF_ERROR(disks);
    if (disks->waiting_for.empty()) {
      const storage::Disk& disk = disks->disks.front();
      opened.by_volume[lun.volume()] = {lun.number(), disk.layers.front().path, disk.size_bytes};
    } else if (opened.outcome.type == Outcome::Type::kDone) {
      opened.outcome = Outcome::Wait("waiting for " + disks->waiting_for, kTargetCheckInterval);
    }
  }
  return opened;
}

StatusOr<iscsi::TargetPlan> PlanOf(core::Reader& reader, const v1::IscsiTarget& target,
                                   const OpenedLuns& luns) {
  ASSIGN_OR_RETURN(const auto network, reader.Get<v1::Network>(iscsi::NetworkKeyOf(target)));
  ASSIGN_OR_RETURN(const auto unsealed, reader.GetWithSecrets<v1::IscsiTarget>(core::KeyOf(target)));
  iscsi::TargetPlan plan{
      .id = target.metadata().number(),
      .network = network.metadata().number(),
      .iqn = target.status().iqn(),
      .portal = target.status().portal(),
      .chap_user = target.status().chap_user(),
      .chap_secret = unsealed.spec().chap_secret(),
      .initiators = {target.spec().initiators().begin(), target.spec().initiators().end()}};
  for (const auto& [volume, lun] : luns.by_volume) plan.luns.push_back(lun);
  return plan;
}

iscsi::Offer WantedOffer(const v1::IscsiTarget& target) {
  iscsi::Offer offer{.initiators = {target.spec().initiators().begin(), target.spec().initiators().end()}};
  for (const v1::Lun& lun : target.spec().luns()) offer.luns.insert(lun.number());
  return offer;
}

}  // namespace

StatusOr<Outcome> IscsiTargetReconciler::Reconcile(Pass& pass, const v1::IscsiTarget& target) {
  if (const Status programs = driver_.CheckPrograms(); !programs.ok()) return Outcome::Failed(programs);
  ASSIGN_OR_RETURN(const OpenedLuns luns, OpenLuns(pass, target));
  ASSIGN_OR_RETURN(const iscsi::TargetPlan plan, PlanOf(pass.reader(), target, luns));
  RETURN_IF_ERROR(pass.Step("opened"));
  RETURN_IF_ERROR(driver_.Apply(plan, pass.Waker()));
  RETURN_IF_ERROR(pass.Step("exported"));
  for (const auto& exported : luns.by_volume) {
    RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) {
      return storage::ObserveDisk(txn, target.metadata().project(), exported.first, {exported.second.path},
                                  exported.second.size_bytes);
    }));
  }
  std::set<std::string> wanted;
  for (const v1::Lun& lun : target.spec().luns()) wanted.insert(lun.volume());
  RETURN_IF_ERROR(CloseVolumesExcept(pass, target, wanted));
  return luns.outcome;
}

StatusOr<Outcome> IscsiTargetReconciler::Remove(Pass& pass, const v1::IscsiTarget& target) {
  RETURN_IF_ERROR(driver_.Remove(target.metadata().number()));
  RETURN_IF_ERROR(pass.Step("stopped"));
  RETURN_IF_ERROR(CloseVolumesExcept(pass, target, {}));
  return Outcome::Done();
}

Status IscsiTargetReconciler::Audit(core::Reader& reader, core::Findings& findings) {
  ASSIGN_OR_RETURN(std::set<iscsi::TargetId> on_host, driver_.ListTargets());
  ASSIGN_OR_RETURN(const std::vector<v1::IscsiTarget> targets, reader.ListAll<v1::IscsiTarget>());
  for (const v1::IscsiTarget& target : targets) {
    on_host.erase(target.metadata().number());
    if (!core::IsReady(target) || target.status().host() != reader.cloud().host_name()) continue;
    ASSIGN_OR_RETURN(const std::optional<iscsi::Offer> offer, driver_.Inspect(target.metadata().number()));
    if (offer == WantedOffer(target)) continue;
    findings.Problem(
        core::KeyOf(target).ToString(),
        offer ? "its tgtd has other LUNs or initiators than it should" : "its tgtd is not running",
        "the daemon repairs it within a minute; if not, see its log");
  }
  for (const iscsi::TargetId leaked : on_host) {
    findings.Problem("iscsi",
                     fmt::format("the folder iscsi/{} of the data folder belongs to no target", leaked),
                     "end the process that its tgtd.process names, and remove it");
  }
  if (const Status programs = driver_.CheckPrograms(); !programs.ok() && !targets.empty()) {
    findings.Problem("iscsi", MessageOf(programs));
  }
  return OkStatus();
}

}  // namespace tutti::reconcile
