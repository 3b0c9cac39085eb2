#include "reconcile/metal/inspection_boot.h"

#include "base/units.h"
#include "cloud/core/timestamps.h"
#include "cloud/metal/power.h"

namespace tutti::reconcile {
namespace {

using Stage = records::NodePart;

constexpr Duration kInspectionPause = 500ms;

Outcome NextStage() { return Outcome::Wait("inspecting it", 0s); }

StatusOr<Outcome> EnterStage(NodeVisit& visit, records::NodePart::Stage stage) {
  RETURN_IF_ERROR(visit.Amend([&](core::Transaction& /*txn*/, v1::Node& node, records::NodePart& part) {
    part.set_inspection(stage);
    node.mutable_status()->set_inspecting(stage != Stage::STAGE_UNSPECIFIED);
    return OkStatus();
  }));
  return NextStage();
}

StatusOr<Outcome> EndInspection(NodeVisit& visit, const StatusOr<v1::Hardware>& found) {
  const int64_t count = visit.node.spec().action_count();
  RETURN_IF_ERROR(visit.Amend([&](core::Transaction& txn, v1::Node& node, records::NodePart& part) {
    const Status outcome = found.ok() ? metal::TakeHardware(txn, *found, node) : found.status();
    ConcludeAction(node, part, count, Annotate(outcome, "inspecting it"));
    return OkStatus();
  }));
  return NextStage();
}

StatusOr<Outcome> PrepareAndBoot(NodeVisit& visit) {
  const StatusOr<std::string> waiting_for = visit.pass.Commit([&](core::Transaction& txn) {
    return metal::PrepareInspection(txn, visit.node, visit.settings.inspection);
  });
  if (absl::IsUnavailable(waiting_for.status())) return Outcome::Wait(MessageOf(waiting_for.status()), 5s);
  if (!waiting_for.ok()) return EndInspection(visit, waiting_for.status());
  if (!waiting_for->empty()) return Outcome::Wait(*waiting_for, kInspectionPause);
  RETURN_IF_ERROR(visit.pass.Step("inspection-prepared"));
  return visit.Send(Purpose::kInspectionBoot, {.boot_device = v1::Node::NETWORK, .action = v1::Node::RESET});
}

StatusOr<Outcome> AwaitAgent(NodeVisit& visit, agent::Agents& agents) {
  core::Reader& reader = visit.pass.reader();
  ASSIGN_OR_RETURN(const agent::NodeEndpoint endpoint, metal::InspectionAgent(reader, visit.node));
  // Named by the boot, so that the answer of an earlier one is not taken for it.
  const google::protobuf::Timestamp& booted = visit.part.inspection_boot_time();
  const auto answer = visit.pass.RunJob(fmt::format("hardware {}.{}", booted.seconds(), booted.nanos()),
                                        [&agents, endpoint](const JobContext& job) -> StatusOr<std::string> {
                                          const StatusOr<v1::Hardware> told =
                                              metal::AskForHardware(agents, endpoint);
                                          if (told.ok()) return told->SerializeAsString();
                                          job.cancel.SleepFor(kInspectionPause);
                                          return told.status();
                                        });
  if (v1::Hardware hardware; answer && answer->ok() && hardware.ParseFromString(**answer)) {
    RETURN_IF_ERROR(visit.pass.Step("inspected"));
    return EndInspection(visit, hardware);
  }
  ASSIGN_OR_RETURN(const bool asked, metal::HasAskedToBoot(reader, visit.node));
  const Duration timeout = visit.settings.inspection.timeout;
  if (answer && reader.now() - core::FromTimestamp(booted) > timeout) {
    return EndInspection(
        visit, asked ? DeadlineExceeded("it began to boot, but tutti-guest did not answer within {}; "
                                        "look at its console",
                                        FormatDuration(timeout))
                     : DeadlineExceeded("it did not ask for network boot (PXE) within {}; check its "
                                        "cable, its firmware and --uefi",
                                        FormatDuration(timeout)));
  }
  const std::string reason = asked ? "waiting for it to boot" : "waiting for it to ask for network boot";
  return answer ? Outcome::Wait(reason, 0s) : Outcome::Wait(reason);
}

StatusOr<Outcome> ClearUp(NodeVisit& visit) {
  ASSIGN_OR_RETURN(const bool gone, visit.pass.Commit([&](core::Transaction& txn) {
    return metal::ClearInspection(txn, visit.node);
  }));
  if (!gone) return Outcome::Wait("clearing up after the inspection", kInspectionPause);
  RETURN_IF_ERROR(visit.pass.Step("inspection-cleared"));
  return EnterStage(visit, Stage::STAGE_UNSPECIFIED);
}

}  // namespace

StatusOr<Outcome> AdvanceInspection(NodeVisit& visit, agent::Agents& agents) {
  const bool wanted = visit.node.spec().action() == v1::Node::INSPECT && !metal::ActionOutcome(visit.node);
  switch (visit.part.inspection()) {
    case Stage::PREPARING:
      if (wanted) return PrepareAndBoot(visit);
      // The errand may be the one that boots it.
      if (visit.lines.IsBusy(visit.node)) return Outcome::Wait("waiting for its BMC");
      return EnterStage(visit, Stage::CLEARING_UP);
    case Stage::BOOTED:
      return wanted ? AwaitAgent(visit, agents) : EnterStage(visit, Stage::SWITCHING_OFF);
    case Stage::SWITCHING_OFF:
      return visit.Send(Purpose::kInspectionOff, {.action = v1::Node::POWER_OFF});
    default:
      return ClearUp(visit);
  }
}

}  // namespace tutti::reconcile
