// What the steps of one pass over a node share.
#pragma once

#include "cloud/metal/inspection.h"
#include "reconcile/framework/reconciler.h"
#include "reconcile/metal/bmc_lines.h"

namespace tutti::reconcile {

struct NodeSettings {
  Duration poll_interval = 10s;
  // From the power button until the power is cut.
  Duration shutdown_grace = 2min;
  metal::InspectionSettings inspection;
};

struct NodeVisit {
  using Edit = std::function<Status(core::Transaction&, v1::Node&, records::NodePart&)>;

  // Changes the record, and then `node` and `part` to match.
  Status Amend(const Edit& edit);
  // Starts an errand, unless the node has one, and waits.
  StatusOr<Outcome> Send(Purpose purpose, const Errand& errand);
  // Records the errand that has ended, if one has.
  Status Collect();

  // Whether the spec is still the one that the pass began with.
  bool IsCurrent() const { return node.metadata().generation() == generation; }

  Pass& pass;
  BmcLines& lines;
  const NodeSettings& settings;
  v1::Node node;
  records::NodePart part = pass.private_part().As<records::NodePart>();
  const int64_t generation = node.metadata().generation();
};

// Ends the action with this count. A failure also fails the node, unless a later action has been asked for.
void ConcludeAction(v1::Node& node, records::NodePart& part, int64_t count, const Status& outcome);

}  // namespace tutti::reconcile
