#include "cloud/compute/power.h"

#include <algorithm>

#include "cloud/compute/vm_spec.h"
#include "cloud/compute/vms.h"
#include "cloud/core/operations.h"
#include "cloud/core/timestamps.h"

namespace tutti::compute {
namespace {

StatusOr<v1::Vm> SetPower(core::Transaction& txn, const core::Key& key, v1::Vm::Power power,
                          const core::UpdateOptions& options = {}) {
  const auto edit = [&](v1::Vm& vm) {
    vm.mutable_spec()->set_power(power);
    return OkStatus();
  };
  return txn.Update<v1::Vm>(key, edit, options);
}

bool IsShuttingDown(const v1::Vm& vm, const records::VmRecord& record) {
  return record.has_power_cut_time() && (vm.spec().power() == v1::Vm::STOPPED ||
                                         vm.spec().reboot_count() != record.boot().spec().reboot_count());
}

// Makes the change of spec that `edit` makes, with the request's deadline.
StatusOr<v1::Vm> ShutDown(core::Transaction& txn, const v1::Vm& vm, const v1::StopVmRequest& request,
                          const std::string& verb, const std::function<Status(v1::Vm&)>& edit) {
  RETURN_IF_ERROR(CheckStopTimeout(request.timeout_seconds(), "timeout_seconds"));
  if (request.force() && request.timeout_seconds() != 0) {
    return InvalidArgument(
        "force cuts the power at once, so it cannot have a timeout; give one or the other");
  }
  const int64_t seconds =
      request.timeout_seconds() != 0 ? request.timeout_seconds() : vm.spec().stop_timeout_seconds();
  const Duration patience = request.force() ? 0s : std::chrono::seconds(seconds);
  const core::Key key = core::KeyOf(vm);
  ASSIGN_OR_RETURN(const auto earlier, txn.GetPrivate<records::VmRecord>(key));
  Time cut = txn.now() + patience;
  if (IsShuttingDown(vm, earlier)) cut = std::min(cut, core::FromTimestamp(earlier.power_cut_time()));

  RETURN_IF_ERROR(txn.Update<v1::Vm>(key, edit, {.operation = {{verb, patience + kTimeToCutAndStart}}}));
  return AmendVm(txn, key, [&](v1::Vm& /*vm*/, records::VmRecord& record) {
    *record.mutable_power_cut_time() = core::ToTimestamp(cut);
    return OkStatus();
  });
}

bool IsPowerVerb(std::string_view verb) { return verb == "start" || verb == "stop" || verb == "reboot"; }

}  // namespace

StatusOr<v1::Vm> StartVm(core::Transaction& txn, const v1::ActionRequest& request) {
  const core::Key key = core::KeyFor<v1::Vm>(request.project(), request.name());
  ASSIGN_OR_RETURN(const auto vm, txn.Get<v1::Vm>(key, v1::EDITOR));
  const bool on_its_way = core::IsUnsteady(vm.status().phase()) || (IsPowered(vm) && core::IsReady(vm));
  if (vm.spec().power() == v1::Vm::RUNNING && on_its_way && !core::IsDeleting(vm)) return vm;
  RETURN_IF_ERROR(SetPower(txn, key, v1::Vm::RUNNING, {.operation = {{"start", kLongestWaitForVolumes}}}));
  return AmendVm(txn, key, [](v1::Vm& /*vm*/, records::VmRecord& record) {
    record.clear_restart_time();
    record.clear_short_runs();
    return OkStatus();
  });
}

StatusOr<v1::Vm> StopVm(core::Transaction& txn, const v1::StopVmRequest& request) {
  ASSIGN_OR_RETURN(const auto vm, txn.Get<v1::Vm>(request.project(), request.name(), v1::EDITOR));
  if (vm.spec().power() == v1::Vm::STOPPED && !IsPowered(vm) && vm.status().phase() != v1::FAILED) return vm;
  return ShutDown(txn, vm, request, "stop", [](v1::Vm& edited) {
    edited.mutable_spec()->set_power(v1::Vm::STOPPED);
    return OkStatus();
  });
}

StatusOr<v1::Vm> RebootVm(core::Transaction& txn, const v1::StopVmRequest& request) {
  ASSIGN_OR_RETURN(const auto vm, txn.Get<v1::Vm>(request.project(), request.name(), v1::EDITOR));
  if (vm.spec().power() != v1::Vm::RUNNING || !IsPowered(vm)) {
    return FailedPrecondition("vm {} is not running; start it instead", request.name());
  }
  return ShutDown(txn, vm, request, "reboot", [](v1::Vm& edited) {
    edited.mutable_spec()->set_reboot_count(edited.spec().reboot_count() + 1);
    return OkStatus();
  });
}

StatusOr<v1::Vm> ReportVm(core::Transaction& txn, const v1::ReportVmRequest& request) {
  const core::Key key = core::KeyFor<v1::Vm>(request.project(), request.name());
  ASSIGN_OR_RETURN(const auto vm, txn.Get<v1::Vm>(key));
  RETURN_IF_ERROR(txn.caller().RequireOperator("report a machine's power"));
  if (!HasOutsideOperator(vm)) {
    return FailedPrecondition("vm {} is run by Tutti, which sees its power itself; start or stop it instead",
                              key.name);
  }
  const v1::Vm::Power power = request.power();
  if (power != v1::Vm::RUNNING && power != v1::Vm::STOPPED)
    return InvalidArgument("power must be running or stopped");
  if (!core::IsUnsteady(vm.status().phase())) {
    RETURN_IF_ERROR(txn.AsSystem([&] { return SetPower(txn, key, power); }));
  }
  const auto report = [&](core::Resource& resource) {
    auto& reported = resource.as<v1::Vm>();
    v1::VmStatus& status = *reported.mutable_status();
    const bool running = power == v1::Vm::RUNNING;
    if (running && !IsPowered(reported)) *status.mutable_start_time() = core::ToTimestamp(txn.now());
    status.set_power(power);
    status.set_cores(running ? reported.spec().cores() : 0);
    status.set_memory_bytes(running ? reported.spec().memory_bytes() : 0);
    if (core::IsUnsteady(status.phase()) && IsPowerVerb(status.operation().verb()) &&
        power == reported.spec().power()) {
      core::EndOperation(resource, txn.now(), reported.metadata().generation(), OkStatus());
    }
    return OkStatus();
  };
  ASSIGN_OR_RETURN(const core::Resource reported, txn.AmendAny(key, report));
  return reported.as<v1::Vm>();
}

}  // namespace tutti::compute
