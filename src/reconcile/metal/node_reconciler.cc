#include "reconcile/metal/node_reconciler.h"

#include "base/process.h"
#include "cloud/metal/claims.h"
#include "cloud/metal/power.h"
#include "cloud/metal/uptime.h"
#include "reconcile/metal/inspection_boot.h"

namespace tutti::reconcile {
namespace {

bool IsInspecting(const NodeVisit& visit) {
  return visit.part.inspection() != records::NodePart::STAGE_UNSPECIFIED;
}

v1::Node::BootDevice BootDeviceOf(const v1::Node& node) {
  return node.status().holder().server_uid().empty() ? node.spec().boot_device() : v1::Node::NETWORK;
}

// Reads the power, and makes up for whatever the BMC has not been told or asked yet.
Errand RoutineErrand(const NodeVisit& visit) {
  Errand errand{.survey = !visit.part.surveyed()};
  if (visit.part.boot_device_changed()) errand.boot_device = BootDeviceOf(visit.node);
  return errand;
}

StatusOr<Outcome> AwaitShutdown(NodeVisit& visit, Duration waited) {
  if (visit.node.status().power() == v1::Node::OFF) {
    const int64_t count = visit.node.spec().action_count();
    RETURN_IF_ERROR(visit.Amend([&](core::Transaction& /*txn*/, v1::Node& node, records::NodePart& /*part*/) {
      metal::EndAction(node, count, OkStatus());
      return OkStatus();
    }));
    return Outcome::Wait("it has shut down", 0s);
  }
  if (waited < visit.settings.shutdown_grace) {
    return Outcome::Wait("waiting for it to shut down", visit.settings.shutdown_grace - waited);
  }
  visit.pass.Log("it did not shut down in time; cutting its power");
  return visit.Send(Purpose::kAction, {.action = v1::Node::POWER_OFF});
}

StatusOr<Outcome> CarryOutAction(NodeVisit& visit) {
  const v1::Node::Action action = visit.node.spec().action();
  if (const std::optional<Duration> waited = visit.lines.SinceButton(visit.node))
    return AwaitShutdown(visit, *waited);
  Errand errand{.survey = action == v1::Node::INSPECT, .action = action};
  const v1::Node::BootDevice device = BootDeviceOf(visit.node);
  // Each time, as many BMCs keep it for one boot only.
  if ((action == v1::Node::POWER_ON || action == v1::Node::RESET) &&
      device != v1::Node::BOOT_DEVICE_UNSPECIFIED) {
    errand.boot_device = device;
  }
  return visit.Send(Purpose::kAction, errand);
}

// A machine that is on may be doing something, so only a request reboots it.
bool WantsFirstInspection(const NodeVisit& visit) {
  const v1::Node& node = visit.node;
  return node.status().phase() == v1::CREATING && node.spec().action_count() == 0 && !metal::HasFacts(node) &&
         node.status().power() == v1::Node::OFF && !node.status().has_holder() &&
         !visit.settings.inspection.image.empty();
}

Status SettleUptimeDaily(NodeVisit& visit) {
  ASSIGN_OR_RETURN(const bool overdue, metal::IsUptimeOverdue(visit.pass.reader(), visit.node));
  if (!overdue) return OkStatus();
  return visit.pass.Commit(
      [&](core::Transaction& txn) { return metal::SettleUptime(txn, visit.pass.key()); });
}

Status AuditNode(core::Reader& reader, const v1::Node& node, core::Findings& findings) {
  const std::string subject = core::KeyOf(node).ToString();
  const v1::NodeStatus& status = node.status();
  if (!status.bmc_error().empty()) {
    findings.Warning(subject, status.bmc_error());
  } else if (status.phase() == v1::READY && !metal::HasFacts(node)) {
    findings.Warning(subject, "its cores, memory or MAC are not known, so no server can use it",
                     "state them with `tutti node update`, or run `tutti node survey`");
  }
  if (const std::optional<core::Key> server = metal::HolderOf(node)) {
    ASSIGN_OR_RETURN(const std::optional<core::Resource> holder, reader.Load(*server));
    if (!holder || holder->metadata().uid() != status.holder().server_uid()) {
      findings.Problem(subject, fmt::format("it is held by {}, which does not exist", server->ToString()));
    }
  }
  ASSIGN_OR_RETURN(const std::vector<core::Key> parts, reader.ChildKeys(core::KeyOf(node)));
  if (!parts.empty() && !status.inspecting() && !core::IsDeleting(node)) {
    findings.Problem(subject, fmt::format("{} is left over from its inspection", parts.front().ToString()));
  }
  return OkStatus();
}

}  // namespace

NodeReconciler::NodeReconciler(core::Cloud& cloud, Runner& runner, bmc::Connector& connector,
                               agent::Agents& agents, NodeSettings settings)
    : agents_(agents),
      settings_(std::move(settings)),
      lines_(cloud, connector, settings_.poll_interval,
             [&runner](const core::Key& key) { runner.Wake(key); }) {
  runner.Add(*this);
}

StatusOr<Outcome> NodeReconciler::Reconcile(Pass& pass, const v1::Node& node) {
  NodeVisit visit{pass, lines_, settings_, node};
  RETURN_IF_ERROR(visit.Collect());
  lines_.Announce(visit.node);
  if (!visit.IsCurrent()) return Outcome::Wait("it has been changed", 0s);
  RETURN_IF_ERROR(SettleUptimeDaily(visit));
  ASSIGN_OR_RETURN(Outcome outcome, Decide(visit));

  if (lines_.UntilPoll(visit.node) <= 0s) {
    RETURN_IF_ERROR(lines_.Start(pass.reader(), visit.node, Purpose::kPoll, RoutineErrand(visit)));
  }
  if (!lines_.IsBusy(visit.node)) {
    const Duration until_poll = std::max<Duration>(lines_.UntilPoll(visit.node), 1ms);
    outcome.again_in = std::min(outcome.again_in.value_or(until_poll), until_poll);
  }
  return outcome;
}

StatusOr<Outcome> NodeReconciler::Decide(NodeVisit& visit) {
  if (IsInspecting(visit)) return AdvanceInspection(visit, agents_);
  if (const std::string& failure = visit.part.failure(); !failure.empty()) {
    return core::IsUnsteady(visit.node.status().phase()) ? Outcome::Failed(Unavailable("{}", failure))
                                                         : Outcome::Wait(failure);
  }
  if (!metal::ActionOutcome(visit.node)) return CarryOutAction(visit);
  // Outside an operation the polls see to these, at their own pace.
  const bool unsettled =
      visit.part.unverified() || visit.part.boot_device_changed() || !visit.part.surveyed();
  if (unsettled && core::IsUnsteady(visit.node.status().phase()))
    return visit.Send(Purpose::kSetUp, RoutineErrand(visit));
  if (!WantsFirstInspection(visit)) return Outcome::Done();
  RETURN_IF_ERROR(visit.pass.Commit([&](core::Transaction& txn) {
    return metal::RequestAction(txn, visit.pass.key().name, v1::Node::INSPECT);
  }));
  return Outcome::Wait("inspecting it", 0s);
}

StatusOr<Outcome> NodeReconciler::Abandon(Pass& pass, const v1::Node& node) {
  NodeVisit visit{pass, lines_, settings_, node};
  RETURN_IF_ERROR(visit.Amend([&](core::Transaction& /*txn*/, v1::Node& stored, records::NodePart& part) {
    if (stored.metadata().generation() != visit.generation) return OkStatus();
    const Status cause =
        Cancelled("the {} was cancelled, or ran out of time", stored.status().operation().verb());
    if (!metal::ActionOutcome(stored)) metal::EndAction(stored, stored.spec().action_count(), cause);
    if (part.failure().empty()) part.set_failure(MessageOf(cause));
    return OkStatus();
  }));
  RETURN_IF_ERROR(visit.Collect());
  lines_.Announce(visit.node);
  return IsInspecting(visit) && visit.IsCurrent() ? AdvanceInspection(visit, agents_) : Outcome::Done();
}

StatusOr<Outcome> NodeReconciler::Remove(Pass& pass, const v1::Node& node) {
  NodeVisit visit{pass, lines_, settings_, node};
  if (IsInspecting(visit)) {
    // We powered it on, so we power it off. What was made for it goes with it.
    RETURN_IF_ERROR(visit.Collect());
    const records::NodePart::Stage stage = visit.part.inspection();
    if (lines_.IsBusy(visit.node) || stage == records::NodePart::BOOTED ||
        stage == records::NodePart::SWITCHING_OFF) {
      return visit.Send(Purpose::kInspectionOff, {.action = v1::Node::POWER_OFF});
    }
  }
  lines_.Forget(node);
  return Outcome::Done();
}

Status NodeReconciler::Audit(core::Reader& reader, core::Findings& findings) {
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, reader.ListAll<v1::Node>());
  for (const v1::Node& node : nodes) RETURN_IF_ERROR(AuditNode(reader, node, findings));
  if (const Status found = FindProgram("ipmitool", "ipmitool").status(); !found.ok() && !nodes.empty()) {
    findings.Warning("nodes", MessageOf(found));
  }
  return OkStatus();
}

}  // namespace tutti::reconcile
