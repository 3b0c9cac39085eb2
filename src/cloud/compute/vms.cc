#include "cloud/compute/vms.h"

#include <set>

#include "cloud/compute/hosts.h"
#include "cloud/compute/mobility.h"
#include "cloud/compute/placement.h"
#include "cloud/compute/ports.h"
#include "cloud/compute/sold_size.h"
#include "cloud/compute/vm_spec.h"
#include "cloud/core/managed.h"
#include "cloud/core/timestamps.h"
#include "cloud/iam/accounts.h"
#include "cloud/network/port_hosts.h"
#include "cloud/storage/attachment.h"
#include "cloud/storage/handover.h"
#include "cloud/storage/reach.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::compute {
namespace {

using VmChange = core::Change<v1::Vm>;

constexpr const char* kPortIndex = "vm.port";
constexpr const char* kPciePortIndex = "vm.pcie-port";

bool IsWanted(const v1::Vm& vm) { return vm.spec().power() == v1::Vm::RUNNING; }

Status EditRecord(core::PrivatePart& private_part, const std::function<Status(records::VmRecord&)>& edit) {
  auto record = private_part.As<records::VmRecord>();
  RETURN_IF_ERROR(edit(record));
  private_part.Set(record);
  return OkStatus();
}

// The verb of a change to a machine that exists.
std::string VerbOf(const v1::Vm& before, const v1::Vm& after) {
  if (IsWanted(before) != IsWanted(after)) return IsWanted(after) ? "start" : "stop";
  return IsWanted(after) && before.spec().reboot_count() != after.spec().reboot_count() ? "reboot" : "update";
}

core::OperationPlan PlanOperation(const v1::Vm* before, const v1::Vm& after) {
  const std::string verb = before == nullptr ? "create" : VerbOf(*before, after);
  if (verb != "stop" && verb != "reboot") return {verb, kLongestWaitForVolumes};
  return {verb, std::chrono::seconds(after.spec().stop_timeout_seconds()) + kTimeToCutAndStart};
}

std::string PortClaim(const v1::Vm& vm, const std::string& port) {
  return vm.metadata().project() + "/" + port;
}

// A port stays claimed until the guest has let go of it.
std::vector<core::Index> IndexesOf(const v1::Vm& vm, const core::PrivatePart& private_part) {
  const auto record = private_part.As<records::VmRecord>();
  std::set<std::string> ports(vm.spec().ports().begin(), vm.spec().ports().end());
  ports.insert(record.open_ports().begin(), record.open_ports().end());
  std::vector<core::Index> indexes;
  indexes.reserve(ports.size() + 1);
  indexes.push_back({kPciePortIndex, std::to_string(PciePortOf(vm)), {}});
  for (const std::string& port : ports) {
    indexes.push_back(
        {kPortIndex, PortClaim(vm, port), FailedPrecondition("port {} is on another vm", port)});
  }
  for (const std::string& host : HostsOf(vm)) {
    if (auto claim = AntiAffinityClaim(vm, host)) indexes.push_back(*std::move(claim));
  }
  if (auto index = FailoverIndex(vm)) indexes.push_back(*std::move(index));
  return indexes;
}

Status CheckPortsAreFree(core::Transaction& txn, const v1::Vm& vm) {
  for (const std::string& port : vm.spec().ports()) {
    ASSIGN_OR_RETURN(const std::optional<core::Key> holder, txn.FindClaim(kPortIndex, PortClaim(vm, port)));
    if (holder && holder->name != vm.metadata().name()) {
      return FailedPrecondition("port {} is on vm {}; remove it there first", port, holder->name);
    }
    ASSIGN_OR_RETURN(const std::optional<v1::Port> found, txn.Find<v1::Port>(vm.metadata().project(), port));
    if (found && found->spec().has_machine())
      return FailedPrecondition("port {} is the place of a physical machine", port);
  }
  return OkStatus();
}

Status CheckSataDrives(core::Transaction& txn, const v1::Vm& vm) {
  int drives = 0;
  for (const std::string& name : vm.spec().volumes()) {
    ASSIGN_OR_RETURN(const auto volume, txn.Get<v1::Volume>(vm.metadata().project(), name));
    if (BusOf(vm.spec(), volume.spec().cdrom()) == v1::VmSpec::SATA) ++drives;
  }
  if (drives <= kMostSataDrives) return OkStatus();
  return InvalidArgument(
      "spec.volumes needs {} SATA drives, and there is room for {}; use the bus scsi or virtio", drives,
      kMostSataDrives);
}

Status CheckNewVolumesAreInReach(VmChange& change) {
  const v1::Vm& vm = change.after;
  for (const std::string& name : vm.spec().volumes()) {
    if (change.before != nullptr && Has(change.before->spec().volumes(), name)) continue;
    ASSIGN_OR_RETURN(const auto volume, change.txn.Get<v1::Volume>(vm.metadata().project(), name));
    const std::string host = storage::PinnedHost(volume);
    if (host.empty() || HasOutsideOperator(vm) || host == vm.status().host()) continue;
    return FailedPrecondition(
        "volume {} is in a local pool of {}, and vm {} is on {}; move it there with `tutti volume move`",
        name, host, vm.metadata().name(), vm.status().host());
  }
  return OkStatus();
}

Status ReattachVolumes(core::Transaction& txn, const v1::Vm& vm, const Names& before, const Names& after) {
  const std::string& project = vm.metadata().project();
  for (const std::string& name : before) {
    if (!Has(after, name)) RETURN_IF_ERROR(storage::DetachVolume(txn, project, name, VolumeUser(vm)));
  }
  for (const std::string& name : after) {
    if (!Has(before, name)) RETURN_IF_ERROR(storage::AttachVolume(txn, project, name, VolumeUser(vm)));
  }
  return OkStatus();
}

// An account that was authorized once stays so, whoever changes the machine later.
Status CheckNewAccounts(VmChange& change) {
  std::vector<std::string> added;
  for (const std::string& account : change.after.spec().authorized_accounts()) {
    if (change.before == nullptr || !Has(change.before->spec().authorized_accounts(), account))
      added.push_back(account);
  }
  return iam::SshKeysOf(change.txn, change.after.metadata().project(), added).status();
}

Status CheckHost(VmChange& change, const PrerequisiteCheck& check_prerequisites) {
  const v1::Vm* before = change.before;
  const v1::Vm& vm = change.after;
  // Only growth is checked, so that a machine whose host has shrunk can still be stopped and changed.
  if (before == nullptr || vm.spec().cores() > before->spec().cores() ||
      vm.spec().memory_bytes() > before->spec().memory_bytes()) {
    RETURN_IF_ERROR(CheckFitsHost(change.txn, vm));
  }
  const bool will_boot = IsWanted(vm) && (!IsPowered(vm) || VerbOf(*before, vm) == "reboot");
  return will_boot && !HasOutsideOperator(vm) ? check_prerequisites(vm.spec()) : OkStatus();
}

Status Prepare(VmChange& change, const PrerequisiteCheck& check_prerequisites) {
  v1::Vm& vm = change.after;
  if (change.before == nullptr) vm.mutable_status()->set_power(v1::Vm::STOPPED);
  vm.mutable_status()->set_pcie_port(PciePortOf(vm));
  RETURN_IF_ERROR(CompleteSpec(vm.metadata(), *vm.mutable_spec()));
  RETURN_IF_ERROR(CheckPlacement(change.txn, change.before, vm));
  RETURN_IF_ERROR(CheckHost(change, check_prerequisites));
  RETURN_IF_ERROR(CheckNewAccounts(change));
  RETURN_IF_ERROR(CheckPortsAreFree(change.txn, vm));
  RETURN_IF_ERROR(CheckSataDrives(change.txn, vm));
  RETURN_IF_ERROR(CheckNewVolumesAreInReach(change));
  if (vm.spec().failover()) RETURN_IF_ERROR(CheckCanFailOver(change.txn, vm));
  ASSIGN_OR_RETURN(const std::vector<PortOnNetwork> ports, LoadPorts(change.txn, vm));
  ShowPorts(ports, *vm.mutable_status());

  return EditRecord(change.private_part, [&](records::VmRecord& record) {
    AssignSlots(vm.spec(), record);
    const std::string verb = PlanOperation(change.before, vm).verb;
    if ((verb == "stop" || verb == "reboot") && IsPowered(vm)) {
      *record.mutable_power_cut_time() =
          core::ToTimestamp(change.txn.now() + std::chrono::seconds(vm.spec().stop_timeout_seconds()));
    }
    if (verb != "update") record.clear_restart_time();
    return OkStatus();
  });
}

// Puts back the power that was wanted before. Any other operation ends as failed.
Status CancelPowerChange(VmChange& change) {
  v1::VmSpec& spec = *change.after.mutable_spec();
  const auto record = change.private_part.As<records::VmRecord>();
  const std::string& verb = change.after.status().operation().verb();
  if (verb == "migrate" && change.after.status().host() == change.after.status().migration().target()) {
    return FailedPrecondition("vm {} has switched to {} already; migrate it back instead",
                              change.after.metadata().name(), change.after.status().host());
  }
  if (verb == "start") spec.set_power(v1::Vm::STOPPED);
  if (verb == "stop") spec.set_power(v1::Vm::RUNNING);
  if (verb == "reboot") {
    spec.set_reboot_count(record.has_boot() ? record.boot().spec().reboot_count() : spec.reboot_count() - 1);
  }
  return OkStatus();
}

core::Footprint FootprintOf(const v1::Vm& vm, const core::PrivatePart& /*unused*/) {
  const v1::Capacity claim = ClaimOf(vm);
  core::Footprint footprint = {{"cores", claim.cores()}, {"memory_bytes", claim.memory_bytes()}};
  // Growth that waits for the next start counts against the quota, but bills leave it out.
  if (vm.status().cores() > 0) {
    footprint["pending_cores"] = claim.cores() - vm.status().cores();
    footprint["pending_memory_bytes"] = claim.memory_bytes() - vm.status().memory_bytes();
  }
  const auto& annotations = vm.metadata().annotations();
  // A tenant cannot write to a managed machine, and so cannot choose its price.
  if (claim.cores() > 0 && annotations.contains(kSoldSizeAnnotation) && core::IsManaged(vm.metadata())) {
    footprint["size/" + annotations.at(kSoldSizeAnnotation)] = 1;
  }
  return footprint;
}

Status BringPortsAlong(core::Transaction& txn, const v1::Vm* before, const v1::Vm& vm) {
  const std::string& host = vm.status().host();
  const bool moved = before == nullptr || before->status().host() != host;
  for (const std::string& name : vm.spec().ports()) {
    if (host.empty() || (!moved && Has(before->spec().ports(), name))) continue;
    RETURN_IF_ERROR(network::MovePort(txn, core::KeyFor<v1::Port>(vm.metadata().project(), name), host));
  }
  return OkStatus();
}

Status OnWrite(core::Transaction& txn, const v1::Vm* before, const v1::Vm* after) {
  RETURN_IF_ERROR(ChargeHost(txn, before, after));
  if (after == nullptr) return OkStatus();
  RETURN_IF_ERROR(BringPortsAlong(txn, before, *after));
  return ReattachVolumes(txn, *after, before != nullptr ? before->spec().volumes() : Names(),
                         after->spec().volumes());
}

Status DetachVolumes(core::Transaction& txn, const v1::Vm& vm, const core::PrivatePart& /*unused*/) {
  return ReattachVolumes(txn, vm, vm.spec().volumes(), {});
}

}  // namespace

void RegisterKinds(core::Registry& kinds, PrerequisiteCheck check_prerequisites) {
  hosts::RegisterHostKind(kinds, storage::ForgetHost);
  kinds.Add<v1::Vm>({
      .reconciled = true,
      .place = [](core::Transaction& txn, const v1::Vm& vm) { return Place(txn, vm); },
      .prepare = [check =
                      std::move(check_prerequisites)](VmChange& change) { return Prepare(change, check); },
      .on_write = OnWrite,
      .indexes = IndexesOf,
      .footprint = FootprintOf,
      .operation = PlanOperation,
      .cancel = CancelPowerChange,
      .on_drop = DetachVolumes,
  });
}

StatusOr<std::optional<v1::Vm>> FindVmAtPciePort(core::Reader& reader, int pcie_port) {
  ASSIGN_OR_RETURN(const auto keys, reader.FindIndexed(kPciePortIndex, std::to_string(pcie_port)));
  if (keys.empty()) return std::optional<v1::Vm>();
  return reader.Find<v1::Vm>(keys[0]);
}

StatusOr<v1::Vm> AmendVm(core::Transaction& txn, const core::Key& key, const VmEdit& edit) {
  return txn.Amend<v1::Vm>(key, [&](v1::Vm& vm, core::PrivatePart& private_part) {
    return EditRecord(private_part, [&](records::VmRecord& record) { return edit(vm, record); });
  });
}

}  // namespace tutti::compute
