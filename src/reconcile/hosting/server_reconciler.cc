#include "reconcile/hosting/server_reconciler.h"

#include "cloud/compute/power.h"
#include "cloud/core/timestamps.h"
#include "cloud/hosting/data.h"
#include "cloud/hosting/parts.h"

namespace tutti::reconcile {
namespace {

using ServerRule = Status (*)(core::Transaction&, const v1::HostedServer&);

constexpr Duration kFailedStartRetry = 1min;

// Runs a rule on the server as it is stored now: a request may have come since the pass began.
Status ApplyToServer(Pass& pass, ServerRule rule) {
  return pass.Commit([&](core::Transaction& txn) -> Status {
    ASSIGN_OR_RETURN(const auto server, txn.Get<v1::HostedServer>(pass.key()));
    return core::IsDeleting(server) ? OkStatus() : rule(txn, server);
  });
}

StatusOr<v1::Vm> MachineOfServer(core::Reader& reader, const v1::HostedServer& server) {
  return reader.Get<v1::Vm>(server.metadata().project(), server.status().vm());
}

// A machine that failed to start waits for a new request, and nobody but us may make one.
Status RetryFailedStart(core::Transaction& txn, const v1::HostedServer& server) {
  ASSIGN_OR_RETURN(const v1::Vm vm, MachineOfServer(txn, server));
  if (vm.status().phase() != v1::FAILED || vm.spec().power() != v1::Vm::RUNNING ||
      txn.now() - core::FromTimestamp(vm.status().operation().end_time()) < kFailedStartRetry) {
    return OkStatus();
  }
  v1::ActionRequest request;
  request.set_project(vm.metadata().project());
  request.set_name(vm.metadata().name());
  return compute::StartVm(txn, request).status();
}

Status SteerMachine(core::Transaction& txn, const v1::HostedServer& server) {
  RETURN_IF_ERROR(hosting::MatchPower(txn, server));
  return RetryFailedStart(txn, server);
}

Status ShowMachine(core::Transaction& txn, const v1::HostedServer& server) {
  ASSIGN_OR_RETURN(const v1::Vm vm, MachineOfServer(txn, server));
  ASSIGN_OR_RETURN(const bool suspended, hosting::IsSuspended(txn, server));
  const auto show = [&](v1::HostedServerStatus& status) {
    status.set_power(vm.status().power());
    status.set_power_reason(suspended ? "its account is suspended" : vm.status().power_reason());
    status.set_restart_count(vm.status().restart_count());
  };
  return hosting::EditStatus(txn, server, show).status();
}

StatusOr<Outcome> JudgeParts(core::Reader& reader, const v1::HostedServer& server) {
  std::string waiting_for = server.status().incoming_volume().empty() ? "" : "the data to be exchanged";
  for (const core::Key& key : hosting::PartKeys(server)) {
    ASSIGN_OR_RETURN(const std::optional<core::Resource> part, reader.Load(key));
    if (!part || part->deleting())
      return Outcome::Failed(NotFound("its {} has been deleted", key.ToString()));
    const records::CommonStatus status = part->status();
    if (status.phase() == v1::FAILED) {
      return Outcome::Failed(Unavailable("its {} has failed: {}", key.ToString(), status.reason()));
    }
    if (core::IsUnsteady(status.phase())) {
      waiting_for = fmt::format("the {} of its {}", status.operation().verb(), key.kind);
    }
  }
  return waiting_for.empty() ? Outcome::Done() : Outcome::Wait("waiting for " + waiting_for);
}

StatusOr<std::vector<core::Key>> ServersOfAccount(core::Reader& reader, const core::Key& account) {
  const auto servers = reader.List<v1::HostedServer>(account.name);
  std::vector<core::Key> keys;
  if (absl::IsNotFound(servers.status())) return keys;
  RETURN_IF_ERROR(servers);
  for (const v1::HostedServer& server : *servers) keys.push_back(core::KeyOf(server));
  return keys;
}

}  // namespace

void HostedServerReconciler::AddTo(Runner& runner) {
  runner.Add(*this);
  runner.WakeOnChange<v1::Account>(ServersOfAccount);
}

StatusOr<Outcome> HostedServerReconciler::Reconcile(Pass& pass, const v1::HostedServer& server) {
  Status steered = OkStatus();
  if (!server.status().incoming_volume().empty()) {
    steered = ApplyToServer(pass, hosting::ExchangeDataIfReady);
    RETURN_IF_ERROR(pass.Step("restoring"));
  }
  // Each runs even if another is refused: a suspension must not wait for a restore.
  steered.Update(ApplyToServer(pass, SteerMachine));
  RETURN_IF_ERROR(pass.Step("steered"));
  // One transaction, so that a server that is READY shows the state that made it so.
  ASSIGN_OR_RETURN(Outcome outcome, pass.Commit([&](core::Transaction& txn) -> StatusOr<Outcome> {
    ASSIGN_OR_RETURN(const auto current, txn.Get<v1::HostedServer>(pass.key()));
    const Status shown = ShowMachine(txn, current);
    if (!absl::IsNotFound(shown)) RETURN_IF_ERROR(shown);
    return JudgeParts(txn, current);
  }));
  if (outcome.type != Outcome::Type::kFailed) RETURN_IF_ERROR(steered);
  return outcome;
}

}  // namespace tutti::reconcile
