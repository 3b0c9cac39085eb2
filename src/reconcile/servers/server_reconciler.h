// Boots, changes and dismantles bare-metal servers, only by asking simpler kinds; and follows their state.
#pragma once

#include <functional>
#include <string>

#include "reconcile/framework/runner.h"
#include "reconcile/servers/observer.h"

namespace tutti::reconcile {

class ServerReconciler final : public Reconciler<v1::Server> {
 public:
  // `on_removal` gets the uid of a server that is being deleted, at least once.
  ServerReconciler(NodeLinks links, servers::Policy policy,
                   std::function<void(const std::string&)> on_removal)
      : links_(std::move(links)), policy_(policy), on_removal_(std::move(on_removal)) {}

  void AddTo(Runner& runner);

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::Server& server) override;
  StatusOr<Outcome> Abandon(Pass& pass, const v1::Server& server) override;
  StatusOr<Outcome> Remove(Pass& pass, const v1::Server& server) override;
  Status Audit(core::Reader& reader, core::Findings& findings) override;

 private:
  StatusOr<Outcome> LookAfter(Pass& pass);

  const NodeLinks links_;
  const servers::Policy policy_;
  const std::function<void(const std::string&)> on_removal_;
};

}  // namespace tutti::reconcile
