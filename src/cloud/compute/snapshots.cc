#include "cloud/compute/snapshots.h"

#include "cloud/compute/vm_spec.h"
#include "cloud/storage/snapshots.h"

namespace tutti::compute {

StatusOr<v1::Snapshot> SnapshotVm(core::Transaction& txn, const v1::VmSnapshotRequest& request) {
  ASSIGN_OR_RETURN(const auto vm, txn.Get<v1::Vm>(request.project(), request.name(), v1::EDITOR));
  RETURN_IF_ERROR(core::CheckName(request.snapshot(), "snapshot"));
  v1::Snapshot snapshot;
  snapshot.mutable_metadata()->set_project(vm.metadata().project());
  snapshot.mutable_metadata()->set_name(request.snapshot());
  for (const std::string& name : vm.spec().volumes()) {
    ASSIGN_OR_RETURN(const auto volume, txn.Get<v1::Volume>(vm.metadata().project(), name));
    if (!volume.spec().cdrom()) snapshot.mutable_spec()->add_volumes(name);
  }
  if (snapshot.spec().volumes().empty())
    return FailedPrecondition("vm {} has no disk to snapshot", request.name());
  return txn.Create(snapshot);
}

StatusOr<v1::Vm> RestoreVm(core::Transaction& txn, const v1::VmSnapshotRequest& request) {
  ASSIGN_OR_RETURN(const auto vm, txn.Get<v1::Vm>(request.project(), request.name(), v1::EDITOR));
  RETURN_IF_ERROR(core::CheckName(request.snapshot(), "snapshot"));
  ASSIGN_OR_RETURN(const auto snapshot, txn.Get<v1::Snapshot>(request.project(), request.snapshot()));
  if (IsPowered(vm)) return FailedPrecondition("vm {} is running; stop it first", request.name());
  for (const std::string& volume : snapshot.spec().volumes()) {
    if (Has(vm.spec().volumes(), volume)) continue;
    return FailedPrecondition(
        "snapshot {} has the volume {}, which vm {} has not; attach it, or restore single "
        "volumes with `tutti snapshot restore`",
        request.snapshot(), volume, request.name());
  }
  RETURN_IF_ERROR(storage::RestoreSnapshot(txn, vm.metadata().project(), request.snapshot(), ""));
  return vm;
}

}  // namespace tutti::compute
