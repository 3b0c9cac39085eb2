#include "cloud/block/devices.h"
#include "cloud/block/export_spec.h"
#include "cloud/block/exports.h"
#include "cloud/compute/vms.h"
#include "reconcile/block/observations.h"
#include "reconcile/block/reconcilers.h"

namespace tutti::reconcile {
namespace {

// A machine that stops without ever having had the export does not wake it.
constexpr Duration kLookAtGuestAgain = 1s;
// A router that is made anew changes no record.
constexpr Duration kLookAtRoutersAgain = 1min;

Outcome WaitForGuest(const block::ExportGuest& guest) {
  if (!guest.detail().empty()) return Outcome::Wait(fmt::format("vm {}: {}", guest.vm(), guest.detail()));
  return Outcome::Wait(fmt::format("waiting for vm {}", guest.vm()));
}

// Only a machine's reconciler changes its guest. This waits for what that reports.
StatusOr<Outcome> AwaitGuests(core::Reader& reader, const block::ExportTree& tree, const v1::Export& item) {
  for (const block::ExportGuest& guest : item.status().guests()) {
    const bool current = guest.observed_generation() == item.metadata().generation();
    if (current && guest.state() == block::ExportGuest::REFUSED)
      return Outcome::Failed(FailedPrecondition("vm {}: {}", guest.vm(), guest.detail()));
    const bool settled =
        guest.state() == block::ExportGuest::PLUGGED || guest.state() == block::ExportGuest::DEFERRED;
    if (!current || !settled) return WaitForGuest(guest);
  }
  for (const int port : tree.PortsOf(item)) {
    ASSIGN_OR_RETURN(const std::optional<v1::Vm> vm, compute::FindVmAtPciePort(reader, port));
    if (vm && ShouldRun(*vm) && compute::IsPowered(*vm) && block::GuestAt(item, port) == nullptr)
      return Outcome::Wait("waiting for " + core::KeyOf(*vm).ToString(), kLookAtGuestAgain);
  }
  return Outcome::Done();
}

}  // namespace

// A disk is served only once its status has a size, which then stays as it is while anybody has the disk.
StatusOr<Outcome> ExportReconciler::SettleGeometry(Pass& pass, const v1::Export& item) {
  if (item.spec().device().empty()) return Outcome::Done();
  ASSIGN_OR_RETURN(const auto device,
                   pass.reader().Get<v1::BlockDevice>(block::DeviceKey(item.spec().device())));
  const std::string name = core::KeyOf(device).ToString();
  if (device.status().phase() == v1::FAILED)
    return Outcome::Failed(FailedPrecondition("{} has failed: {}", name, device.status().reason()));
  if (!core::IsReady(device)) return Outcome::Wait("waiting for " + name);
  const bool held = !item.status().guests().empty() || !item.status().tcp_hosts().empty();
  if (held && item.status().size_bytes() != 0) return Outcome::Done();
  const StatusOr<block::Geometry> geometry = block::GeometryOn(item.spec(), device);
  if (!geometry.ok()) return Outcome::Failed(geometry.status());
  RETURN_IF_ERROR(Record(pass, item, [&](v1::ExportStatus& status) {
    status.set_block_size(geometry->block_size);
    status.set_size_bytes(geometry->size_bytes);
  }));
  return Outcome::Done();
}

StatusOr<Outcome> ExportReconciler::Reconcile(Pass& pass, const v1::Export& item) {
  ASSIGN_OR_RETURN(Outcome geometry, SettleGeometry(pass, item));
  ASSIGN_OR_RETURN(const blockd::State state, Sync(pass));
  ASSIGN_OR_RETURN(const block::ExportTree tree, block::ExportTree::Load(pass.reader()));
  const SeenExport seen = SeeExport(state, tree, item);
  RETURN_IF_ERROR(Record(pass, item, [&](v1::ExportStatus& status) {
    if (item.spec().type() == v1::ExportSpec::NBD) status.set_socket(settings().NbdSocketOf(item));
    status.mutable_tcp_addresses()->Assign(seen.tcp_addresses.begin(), seen.tcp_addresses.end());
    status.mutable_tcp_hosts()->Assign(seen.tcp_hosts.begin(), seen.tcp_hosts.end());
  }));
  if (geometry.type != Outcome::Type::kDone) return geometry;
  if (!seen.problem.ok()) return OutcomeOfProblem(seen.problem);
  ASSIGN_OR_RETURN(Outcome outcome, AwaitGuests(pass.reader(), tree, item));
  const bool in_routers = !item.spec().nqn().empty() && !settings().router_ports.empty();
  if (in_routers && !outcome.again_in) outcome.again_in = kLookAtRoutersAgain;
  return outcome;
}

StatusOr<Outcome> ExportReconciler::Remove(Pass& pass, const v1::Export& item) {
  RETURN_IF_ERROR(Sync(pass));
  return item.status().guests().empty() ? Outcome::Done() : WaitForGuest(item.status().guests(0));
}

}  // namespace tutti::reconcile
