#include "reconcile/compute/vm_reconciler.h"

#include "base/log.h"
#include "cloud/compute/vms.h"
#include "cloud/core/timestamps.h"
#include "reconcile/compute/device_sync.h"
#include "reconcile/compute/front_ends.h"
#include "reconcile/compute/guest_end.h"
#include "reconcile/compute/guest_start.h"
#include "reconcile/compute/migrations.h"
#include "reconcile/compute/vm_audit.h"

namespace tutti::reconcile {
namespace {

// A guest that is still booting misses the power button and requests to unplug, so they are repeated.
constexpr Duration kAskAgain = 2s;
constexpr Duration kUnplugPatience = 30s;
constexpr Duration kWriteRetryPeriod = 2s;

Status EndRun(VmVisit& visit, Ending ending) {
  RETURN_IF_ERROR(RecordEnding(visit, ending));
  return CleanUpAfterGuest(visit);
}

Status ShowPendingChanges(core::Reader& reader, v1::Vm& vm, const records::Boot& boot) {
  ASSIGN_OR_RETURN(const auto unsealed, reader.GetWithSecrets<v1::Vm>(core::KeyOf(vm)));
  std::vector<std::string> pending =
      compute::ChangesSinceBoot(boot.spec(), compute::SpecToRemember(unsealed.spec()));
  if (!std::ranges::equal(vm.spec().volumes(), vm.status().volumes())) pending.emplace_back("volumes");
  if (!std::ranges::equal(vm.spec().ports(), vm.status().ports())) pending.emplace_back("ports");
  vm.mutable_status()->mutable_pending_changes()->Assign(pending.begin(), pending.end());
  return OkStatus();
}

Status ShowAddresses(core::Reader& reader, v1::Vm& vm) {
  ASSIGN_OR_RETURN(const std::vector<compute::PortOnNetwork> ports, compute::LoadPorts(reader, vm));
  compute::ShowPorts(ports, *vm.mutable_status());
  return OkStatus();
}

Status ShowRunningGuest(VmVisit& visit, const DeviceSync& devices, const qemu::GuestState& state) {
  return visit.Amend([&](core::Transaction& txn, v1::Vm& vm, records::VmRecord& record) {
    v1::VmStatus& status = *vm.mutable_status();
    if (!compute::IsPowered(vm)) *status.mutable_start_time() = core::ToTimestamp(txn.now());
    const bool paused = state.run == qemu::RunState::kOutOfSpace;
    status.set_power(paused ? v1::Vm::PAUSED : v1::Vm::RUNNING);
    status.set_power_reason(paused ? "the host's disk is full; the guest goes on once there is room" : "");
    status.set_machine_type(state.machine_type);
    RETURN_IF_ERROR(devices.Record(txn, vm, record));
    RETURN_IF_ERROR(ShowAddresses(txn, vm));
    return ShowPendingChanges(txn, vm, record.boot());
  });
}

Outcome OutcomeOfRunningGuest(VmVisit& visit, const DeviceSync& devices, const qemu::GuestState& state) {
  if (!devices.waiting_for().empty()) return Outcome::Wait("waiting for " + devices.waiting_for());
  if (state.run == qemu::RunState::kOutOfSpace) return Outcome::Done(kWriteRetryPeriod);
  if (!devices.unplugging()) return Outcome::Done();
  if (visit.Now() - core::FromTimestamp(visit.vm.status().operation().start_time()) < kUnplugPatience) {
    return Outcome::Wait("waiting for the guest to let go of a device", kAskAgain);
  }
  visit.pass.Log("the guest has not let go of a device; it goes when the guest does, or at the next stop");
  return Outcome::Done(kUnplugPatience);
}

// Their trouble shows in their own status, and never fails the machine. Returns when to look again.
std::optional<Duration> SyncFrontEnds(VmVisit& visit, qemu::Monitor& monitor) {
  if (visit.front_ends == nullptr) return std::nullopt;
  const StatusOr<std::optional<Duration>> again_in = visit.front_ends->Sync(visit, monitor);
  LogIfError(again_in.status(), "looking after the front ends of " + visit.pass.key().ToString());
  return again_in.value_or(kAskAgain);
}

Outcome NoLaterThan(Outcome outcome, std::optional<Duration> again_in) {
  if (again_in) outcome.again_in = std::min(*again_in, outcome.again_in.value_or(*again_in));
  return outcome;
}

Status ShowPciePort(VmVisit& visit) {
  if (visit.vm.status().pcie_port() != 0) return OkStatus();
  return visit.Amend([](core::Transaction& /*txn*/, v1::Vm& vm, records::VmRecord& /*record*/) {
    vm.mutable_status()->set_pcie_port(compute::PciePortOf(vm));
    return OkStatus();
  });
}

}  // namespace

VmVisit VmReconciler::Visit(Pass& pass, const v1::Vm& vm) {
  return {pass, hypervisor_, networks_, vm, pass.private_part().As<records::VmRecord>(), front_ends_};
}

StatusOr<Outcome> VmReconciler::Reconcile(Pass& pass, const v1::Vm& vm) {
  const GuestLocks::Hold hold(locks_, vm.metadata().uid());
  VmVisit visit = Visit(pass, vm);
  StatusOr<Outcome> outcome = Converge(visit);
  // Outside a caller's operation nobody is waiting to be told, and it is better to keep trying.
  if (absl::IsFailedPrecondition(outcome.status()) && IsRequested(vm) &&
      vm.status().operation().verb() != "failover") {
    return Outcome::Failed(outcome.status());
  }
  return outcome;
}

StatusOr<Outcome> VmReconciler::Converge(VmVisit& visit) {
  RETURN_IF_ERROR(ShowPciePort(visit));
  if (migrations_ != nullptr) {
    const auto tend = [&] { return TendIfAlive(visit, /*may_plug=*/false); };
    ASSIGN_OR_RETURN(const std::optional<Outcome> migrating, migrations_->Advance(visit, tend));
    if (migrating) return *migrating;
  }
  ASSIGN_OR_RETURN(std::optional<Outcome> tended, TendIfAlive(visit, /*may_plug=*/true));
  if (tended) return *tended;
  if (!ShouldRun(visit.vm)) {
    if (HoldsAnything(visit.record)) RETURN_IF_ERROR(CleanUpAfterGuest(visit));
    return Outcome::Done();
  }
  // A longer delay means that the clock has been set back.
  const Duration delay = core::FromTimestamp(visit.record.restart_time()) - visit.Now();
  if (delay > 0s && delay <= kLongestRestartDelay) return Outcome::Done(delay);
  ASSIGN_OR_RETURN(const std::string waiting_for, StartGuest(visit));
  if (!waiting_for.empty()) return Outcome::Wait("waiting for " + waiting_for, kAskAgain);
  ASSIGN_OR_RETURN(tended, Tend(visit, /*may_plug=*/true));
  return tended.value_or(Outcome::Wait("the guest ended as it started"));
}

VmReconciler::Tended VmReconciler::TendIfAlive(VmVisit& visit, bool may_plug) {
  ASSIGN_OR_RETURN(const qemu::Liveness liveness, hypervisor_.Probe(visit.id(), visit.pass.Waker()));
  const bool unrecorded = liveness != qemu::Liveness::kAbsent && !visit.record.has_boot();
  if (visit.record.boot().ended() || unrecorded) {
    RETURN_IF_ERROR(CleanUpAfterGuest(visit));
  } else if (liveness == qemu::Liveness::kAlive) {
    return Tend(visit, may_plug);
  } else if (liveness == qemu::Liveness::kDied) {
    RETURN_IF_ERROR(EndRun(visit, Ending::kCrashed));
  } else if (compute::IsPowered(visit.vm)) {
    RETURN_IF_ERROR(EndRun(visit, Ending::kLost));
  }
  return std::nullopt;
}

VmReconciler::Tended VmReconciler::Tend(VmVisit& visit, bool may_plug) {
  const auto end = [&](Ending ending) -> Tended {
    RETURN_IF_ERROR(EndRun(visit, ending));
    return std::nullopt;
  };
  // Before asking QEMU anything, so that one that hangs can still be stopped.
  const Duration time_to_cut = core::FromTimestamp(visit.record.power_cut_time()) - visit.Now();
  const bool shutting_down = MustShutDown(visit);
  if (shutting_down && time_to_cut <= 0s) {
    visit.pass.Log("the power was cut");
    return end(Ending::kPowerCut);
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<qemu::Monitor> monitor, hypervisor_.Connect(visit.id()));
  ASSIGN_OR_RETURN(qemu::GuestState state, monitor->Observe());
  if (state.run == qemu::RunState::kPoweredOff) return end(Ending::kPoweredOff);
  if (state.run == qemu::RunState::kPanicked) return end(Ending::kPanicked);
  if (state.run == qemu::RunState::kOutOfSpace && MayRetryWrite(visit.id(), visit.Now())) {
    RETURN_IF_ERROR(monitor->Resume());
  }
  if (shutting_down) RETURN_IF_ERROR(monitor->PressPowerButton());

  DeviceSync devices(visit, *monitor, state);
  Status synced = devices.Apply(may_plug && !shutting_down);
  const std::optional<Duration> again_in = shutting_down ? std::nullopt : SyncFrontEnds(visit, *monitor);
  // Only now, so that its disks have their limits from the first instant.
  if (synced.ok() && state.run == qemu::RunState::kNotYetRun) {
    RETURN_IF_ERROR(monitor->Resume());
    RETURN_IF_ERROR(visit.pass.Step("guest-running"));
  }
  if (synced.ok()) synced = ShowRunningGuest(visit, devices, state);
  if (shutting_down) {
    LogIfError(synced, "looking after a guest that is shutting down");
    return Outcome::Wait("waiting for the guest to shut down", std::min(time_to_cut, kAskAgain));
  }
  RETURN_IF_ERROR(synced);
  return NoLaterThan(OutcomeOfRunningGuest(visit, devices, state), again_in);
}

// Each try that fails wakes us again at once.
bool VmReconciler::MayRetryWrite(const std::string& id, Time now) {
  const std::lock_guard lock(mutex_);
  std::erase_if(write_retries_,
                [&](const auto& retry) { return std::chrono::abs(now - retry.second) >= kWriteRetryPeriod; });
  return write_retries_.emplace(id, now).second;
}

StatusOr<Outcome> VmReconciler::Abandon(Pass& pass, const v1::Vm& vm) {
  RETURN_IF_ERROR(CheckIsOurs(pass.reader(), vm));
  const GuestLocks::Hold hold(locks_, vm.metadata().uid());
  VmVisit visit = Visit(pass, vm);
  if (migrations_ != nullptr) RETURN_IF_ERROR(migrations_->Conclude(visit));
  if (compute::IsPowered(vm) && !MustShutDown(visit)) {
    const Tended tended = TendIfAlive(visit, /*may_plug=*/false);
    LogIfError(tended.status(), "looking after " + pass.key().ToString());
    return tended.ok() ? Outcome::Done(tended->value_or(Outcome::Done()).again_in)
                       : Outcome::Done(kUnplugPatience);
  }
  if (HoldsAnything(visit.record)) RETURN_IF_ERROR(CleanUpAfterGuest(visit));
  return Outcome::Done();
}

StatusOr<Outcome> VmReconciler::Remove(Pass& pass, const v1::Vm& vm) {
  const GuestLocks::Hold hold(locks_, vm.metadata().uid());
  VmVisit visit = Visit(pass, vm);
  if (migrations_ != nullptr) RETURN_IF_ERROR(migrations_->Conclude(visit));
  RETURN_IF_ERROR(CleanUpAfterGuest(visit));
  RETURN_IF_ERROR(hypervisor_.Remove(visit.id()));
  RETURN_IF_ERROR(pass.Step("files-removed"));
  return Outcome::Done();
}

Status VmReconciler::Audit(core::Reader& reader, core::Findings& findings) {
  return AuditVms(hypervisor_, reader, findings);
}

}  // namespace tutti::reconcile
