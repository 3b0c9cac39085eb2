#include "base/strings.h"
#include "cloud/block/devices.h"
#include "cloud/block/remotes.h"
#include "reconcile/block/observations.h"
#include "reconcile/block/reconcilers.h"

namespace tutti::reconcile {
namespace {

// The devices are not its neighbours, so their changes do not wake it.
constexpr Duration kLookAtDevicesAgain = 20ms;

// Blank if the target gives neither.
std::string UuidOfNamespace(const blockd::RemoteNamespaceState& disk) {
  const std::string hex = HexEncode(disk.nguid().empty() ? disk.uuid() : disk.nguid());
  if (hex.size() != 32) return "";
  return fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4),
                     hex.substr(16, 4), hex.substr(20));
}

StatusOr<std::map<uint32_t, v1::BlockDevice>> DevicesByNsid(core::Reader& reader, const std::string& nqn) {
  ASSIGN_OR_RETURN(const std::vector<core::Key> keys, block::RemoteDeviceKeys(reader, nqn));
  std::map<uint32_t, v1::BlockDevice> devices;
  for (const core::Key& key : keys) {
    ASSIGN_OR_RETURN(const std::optional<v1::BlockDevice> device, reader.Find<v1::BlockDevice>(key));
    if (device) devices[device->spec().remote_nsid()] = *device;
  }
  return devices;
}

Status AddRemoteDevice(core::Transaction& txn, const std::string& nqn, uint32_t nsid,
                       const std::string& uuid) {
  RETURN_IF_ERROR(txn.Guard("block/remotes"));
  ASSIGN_OR_RETURN(const std::vector<v1::RemoteController> paths, block::PathsTo(txn, nqn));
  ASSIGN_OR_RETURN(const std::vector<core::Key> keys, block::RemoteDeviceKeys(txn, nqn));
  const auto has_nsid = [&](const core::Key& key) {
    return block::RemoteName::Parse(key.name).value_or(block::RemoteName()).nsid == nsid;
  };
  if (paths.empty() || std::ranges::any_of(keys, has_nsid)) return OkStatus();
  v1::BlockDevice device;
  device.mutable_metadata()->set_name(block::RemoteName{paths[0].spec().number(), nsid}.ToString());
  device.mutable_spec()->set_type(v1::BlockDeviceSpec::REMOTE);
  device.mutable_spec()->set_remote_nqn(nqn);
  device.mutable_spec()->set_remote_nsid(nsid);
  device.mutable_spec()->set_uuid(uuid);
  return txn.Create(device).status();
}

// One that is in use stays, and its user gets errors.
Status DropRemoteDevice(Pass& pass, const v1::BlockDevice& device) {
  const Status deleted =
      pass.Commit([&](core::Transaction& txn) { return txn.Delete(core::KeyOf(device)).status(); });
  return absl::IsFailedPrecondition(deleted) || absl::IsNotFound(deleted) ? OkStatus() : deleted;
}

Status MatchNamespaces(Pass& pass, const std::string& nqn, const blockd::RemoteState& seen) {
  ASSIGN_OR_RETURN(const auto devices, DevicesByNsid(pass.reader(), nqn));
  for (const auto& [nsid, device] : devices) {
    const auto disk = seen.namespaces().find(nsid);
    const std::string uuid = disk == seen.namespaces().end() ? "gone" : UuidOfNamespace(disk->second);
    if (!uuid.empty() && uuid != device.spec().uuid()) RETURN_IF_ERROR(DropRemoteDevice(pass, device));
  }
  for (const auto& disk : seen.namespaces()) {
    if (devices.contains(disk.first)) continue;
    RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) {
      return AddRemoteDevice(txn, nqn, disk.first, UuidOfNamespace(disk.second));
    }));
    RETURN_IF_ERROR(pass.Step("device-created"));
  }
  return OkStatus();
}

}  // namespace

StatusOr<Outcome> RemoteControllerReconciler::Reconcile(Pass& pass, const v1::RemoteController& remote) {
  const std::string& nqn = remote.spec().nqn();
  ASSIGN_OR_RETURN(const blockd::State state, Sync(pass));
  const blockd::RemoteState& subsystem = EntryIn(state.remotes(), nqn);
  const blockd::PathState& path = SeePath(state, remote);
  const bool current = path.resets() == static_cast<uint64_t>(remote.metadata().generation());
  const bool live = current && path.live();
  if (live) RETURN_IF_ERROR(MatchNamespaces(pass, nqn, subsystem));
  Status problem = blockd::ToStatus(subsystem.problem());
  if (problem.ok() && current && !live) problem = blockd::ToStatus(path.problem());

  ASSIGN_OR_RETURN(const auto devices, DevicesByNsid(pass.reader(), nqn));
  RETURN_IF_ERROR(Record(pass, remote, [&](v1::RemoteControllerStatus& status) {
    status.set_live(live);
    status.set_problem(Printable(MessageOf(problem)));
    status.set_host_nqn(settings().host_nqn());
    status.set_io_queues(static_cast<int>(path.io_queues()));
    status.set_queue_size(static_cast<int>(path.queue_size()));
    status.clear_devices();
    for (const auto& [nsid, device] : devices) status.add_devices(device.metadata().name());
  }));
  // Once it has connected, a lost connection shows in the status and is no failure.
  if (!live && core::IsReady(remote)) return Outcome::Done();
  if (!live) return problem.ok() ? Outcome::Wait("connecting") : Outcome::Failed(problem);
  for (const auto& [nsid, device] : devices) {
    if (device.status().phase() == v1::CREATING || core::IsDeleting(device))
      return Outcome::Wait("waiting for its devices", kLookAtDevicesAgain);
  }
  return Outcome::Done();
}

StatusOr<Outcome> RemoteControllerReconciler::Remove(Pass& pass, const v1::RemoteController& remote) {
  ASSIGN_OR_RETURN(const auto others, block::PathsTo(pass.reader(), remote.spec().nqn()));
  ASSIGN_OR_RETURN(const auto devices, DevicesByNsid(pass.reader(), remote.spec().nqn()));
  if (others.empty() && !devices.empty()) {
    for (const auto& [nsid, device] : devices) RETURN_IF_ERROR(DropRemoteDevice(pass, device));
    return Outcome::Wait("waiting for its devices to be deleted", kLookAtDevicesAgain);
  }
  RETURN_IF_ERROR(Sync(pass));
  return Outcome::Done();
}

}  // namespace tutti::reconcile
