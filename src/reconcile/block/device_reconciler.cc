#include "cloud/block/devices.h"
#include "cloud/storage/attachment.h"
#include "reconcile/block/observations.h"
#include "reconcile/block/reconcilers.h"

namespace tutti::reconcile {
namespace {

// Records the file of the volume under a device. Returns what to wait for, if anything.
StatusOr<std::string> OpenVolumeUnder(core::Transaction& txn, const v1::BlockDevice& device) {
  const core::Key volume = block::VolumeKeyOf(device);
  ASSIGN_OR_RETURN(const storage::Disks opened,
                   storage::OpenDisks(txn, volume.project, {volume.name}, block::VolumeUser(device)));
  if (!opened.waiting_for.empty()) return opened.waiting_for;
  RETURN_IF_ERROR(txn.Amend<v1::BlockDevice>(
      core::KeyOf(device), [&](v1::BlockDevice& stored, core::PrivatePart& /*unused*/) {
        stored.mutable_status()->set_path(opened.disks.at(0).layers.at(0).path);
        return OkStatus();
      }));
  return std::string();
}

// Returns whether it has been deleted.
StatusOr<bool> DeleteIfUnused(core::Transaction& txn, const core::Key& key) {
  ASSIGN_OR_RETURN(const std::vector<core::Key> users, txn.HolderKeys(key));
  if (users.empty()) RETURN_IF_ERROR(txn.Delete(key));
  return users.empty();
}

}  // namespace

StatusOr<Outcome> BlockDeviceReconciler::Reconcile(Pass& pass, const v1::BlockDevice& device) {
  if (device.spec().transient()) {
    ASSIGN_OR_RETURN(const bool deleted,
                     pass.Commit([&](core::Transaction& txn) { return DeleteIfUnused(txn, pass.key()); }));
    if (deleted) return Outcome::Wait("nothing uses it");
  }
  if (device.spec().type() == v1::BlockDeviceSpec::VOLUME) {
    const StatusOr<std::string> waiting_for =
        pass.Commit([&](core::Transaction& txn) { return OpenVolumeUnder(txn, device); });
    if (absl::IsFailedPrecondition(waiting_for.status())) return Outcome::Failed(waiting_for.status());
    RETURN_IF_ERROR(waiting_for);
    if (!waiting_for->empty()) return Outcome::Wait("waiting for " + *waiting_for);
    RETURN_IF_ERROR(pass.Step("volume-opened"));
  }
  if (!device.spec().base().empty()) {
    ASSIGN_OR_RETURN(const auto base,
                     pass.reader().Get<v1::BlockDevice>(block::DeviceKey(device.spec().base())));
    if (base.status().phase() == v1::CREATING)
      return Outcome::Wait("waiting for " + core::KeyOf(base).ToString());
  }
  ASSIGN_OR_RETURN(const blockd::State state, Sync(pass));
  const blockd::DeviceState& seen = EntryIn(state.devices(), device.metadata().name());
  if (seen.has_problem()) return OutcomeOfProblem(blockd::ToStatus(seen.problem()));
  RETURN_IF_ERROR(Record(pass, device, [&](v1::BlockDeviceStatus& status) {
    status.set_block_size(seen.block_size());
    status.set_size_bytes(static_cast<int64_t>(seen.size_bytes()));
  }));
  return Outcome::Done();
}

StatusOr<Outcome> BlockDeviceReconciler::Remove(Pass& pass, const v1::BlockDevice& /*device*/) {
  RETURN_IF_ERROR(Sync(pass));
  return Outcome::Done();
}

}  // namespace tutti::reconcile
