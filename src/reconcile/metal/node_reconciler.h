// The only code that talks to a node's BMC. It tries new settings, carries out each action, and otherwise
// reads the power now and then. An action is recorded after it is done, so a crash in between repeats it;
// only a reset can tell the difference.
#pragma once

#include "reconcile/framework/runner.h"
#include "reconcile/metal/node_visit.h"

namespace tutti::reconcile {

class NodeReconciler final : public Reconciler<v1::Node> {
 public:
  // Adds itself to `runner`.
  NodeReconciler(core::Cloud& cloud, Runner& runner, bmc::Connector& connector, agent::Agents& agents,
                 NodeSettings settings);

  metal::LiveBmcs& live_bmcs() { return lines_; }
  // After the runner has stopped, and while it still exists.
  void Stop() { lines_.Stop(); }

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::Node& node) override;
  StatusOr<Outcome> Remove(Pass& pass, const v1::Node& node) override;
  StatusOr<Outcome> Abandon(Pass& pass, const v1::Node& node) override;
  Status Audit(core::Reader& reader, core::Findings& findings) override;
  // A node that failed because its BMC was silent is READY again once that answers.
  bool heals() const override { return true; }

 private:
  StatusOr<Outcome> Decide(NodeVisit& visit);

  agent::Agents& agents_;
  const NodeSettings settings_;
  BmcLines lines_;
};

}  // namespace tutti::reconcile
