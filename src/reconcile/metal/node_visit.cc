#include "reconcile/metal/node_visit.h"

#include "cloud/core/timestamps.h"
#include "cloud/metal/power.h"

namespace tutti::reconcile {
namespace {

// Takes the errand's findings into a node, which may have been changed meanwhile.
class ErrandRecorder {
 public:
  ErrandRecorder(core::Transaction& txn, const FinishedErrand& work, v1::Node& node, records::NodePart& part)
      : txn_(txn), work_(work), node_(node), part_(part), outcome_(work.result.status) {}

  void Record(bool can_inspect) {
    if (node_.spec().bmc() != work_.node.spec().bmc()) return;
    RecordReading();
    const bool current = node_.metadata().generation() == work_.node.metadata().generation();
    if (current && work_.result.reading) {
      part_.set_unverified(false);
      if (work_.errand.boot_device) part_.set_boot_device_changed(false);
      if (work_.errand.survey) part_.set_surveyed(true);
    }
    if (work_.purpose == Purpose::kSetUp && current) part_.set_failure(MessageOf(outcome_));
    if (work_.purpose == Purpose::kAction) RecordAction(can_inspect);
    if (work_.purpose == Purpose::kInspectionBoot) RecordInspectionBoot();
    // If that failed, there is nothing more to be done about the power.
    if (work_.purpose == Purpose::kInspectionOff) part_.set_inspection(records::NodePart::CLEARING_UP);
  }

 private:
  void RecordReading() {
    const std::optional<metal::Reading>& reading = work_.result.reading;
    if (!reading) return metal::TakeBmcError(outcome_, node_, part_);
    metal::TakeReading(*reading, txn_.now(), node_, part_);
    if (reading->hardware) outcome_.Update(metal::TakeHardware(txn_, *reading->hardware, node_));
    if (work_.errand.action == v1::Node::RESET && outcome_.ok()) {
      *node_.mutable_status()->mutable_power_time() = core::ToTimestamp(txn_.now());
    }
  }

  void RecordAction(bool can_inspect) {
    const v1::Node::Action action = work_.errand.action;
    if (outcome_.ok() && action == v1::Node::SHUT_DOWN && node_.status().power() == v1::Node::ON) return;
    const bool told = work_.result.reading && work_.result.reading->hardware && metal::HasFacts(node_);
    if (outcome_.ok() && action == v1::Node::INSPECT && !told) {
      if (can_inspect) {
        node_.mutable_status()->set_inspecting(true);
        return part_.set_inspection(records::NodePart::PREPARING);
      }
      outcome_ = FailedPrecondition(
          "its BMC does not tell its hardware, and the daemon has no --inspection-image to boot it from; "
          "state its --cores, --memory and --pxe-mac instead");
    }
    ConcludeAction(node_, part_, work_.node.spec().action_count(), outcome_);
  }

  void RecordInspectionBoot() {
    part_.set_inspection(records::NodePart::BOOTED);
    *part_.mutable_inspection_boot_time() = core::ToTimestamp(txn_.now());
    if (!outcome_.ok()) ConcludeAction(node_, part_, work_.node.spec().action_count(), outcome_);
  }

  core::Transaction& txn_;
  const FinishedErrand& work_;
  v1::Node& node_;
  records::NodePart& part_;
  Status outcome_;
};

}  // namespace

void ConcludeAction(v1::Node& node, records::NodePart& part, int64_t count, const Status& outcome) {
  metal::EndAction(node, count, outcome);
  if (!outcome.ok() && count == node.spec().action_count()) part.set_failure(MessageOf(outcome));
}

Status NodeVisit::Amend(const Edit& edit) {
  ASSIGN_OR_RETURN(const core::Resource amended, pass.Commit([&](core::Transaction& txn) {
    return txn.AmendAny(pass.key(), [&](core::Resource& stored) {
      auto stored_part = stored.private_part.As<records::NodePart>();
      Status edited = edit(txn, stored.as<v1::Node>(), stored_part);
      stored.private_part.Set(stored_part);
      return edited;
    });
  }));
  node = amended.as<v1::Node>();
  part = amended.private_part.As<records::NodePart>();
  return OkStatus();
}

StatusOr<Outcome> NodeVisit::Send(Purpose purpose, const Errand& errand) {
  RETURN_IF_ERROR(lines.Start(pass.reader(), node, purpose, errand));
  return Outcome::Wait("waiting for its BMC");
}

Status NodeVisit::Collect() {
  const std::optional<FinishedErrand> work = lines.Finished(node);
  if (!work) return OkStatus();
  if (work->purpose != Purpose::kPoll) {
    RETURN_IF_ERROR(
        pass.Step(work->errand.action == v1::Node::ACTION_UNSPECIFIED ? "contacted" : "switched"));
  }
  RETURN_IF_ERROR(Amend([&](core::Transaction& txn, v1::Node& stored, records::NodePart& stored_part) {
    ErrandRecorder(txn, *work, stored, stored_part).Record(!settings.inspection.image.empty());
    return OkStatus();
  }));
  lines.Collected(node);
  return OkStatus();
}

}  // namespace tutti::reconcile
