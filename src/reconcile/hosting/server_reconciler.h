// Looks after hosted servers. It never touches the host: it steers the server's parts, whose own reconcilers
// do the work, and shows their state in the server's status.
#pragma once

#include "reconcile/framework/runner.h"
#include "tutti/v1/hosting.pb.h"

namespace tutti::reconcile {

class HostedServerReconciler final : public Reconciler<v1::HostedServer> {
 public:
  // Also has a change to an account wake its servers.
  void AddTo(Runner& runner);

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::HostedServer& server) override;
  // The parts go as its children.
  StatusOr<Outcome> Remove(Pass& /*pass*/, const v1::HostedServer& /*server*/) override {
    return Outcome::Done();
  }
  bool heals() const override { return true; }
};

}  // namespace tutti::reconcile
