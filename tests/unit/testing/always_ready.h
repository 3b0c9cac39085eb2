#pragma once

#include "reconcile/framework/reconciler.h"

namespace tutti {

// Stands in for the reconciler of a kind whose effect on the host a test does not need.
template <class R>
class AlwaysReady final : public reconcile::Reconciler<R> {
  StatusOr<reconcile::Outcome> Reconcile(reconcile::Pass& /*pass*/, const R& /*resource*/) override {
    return reconcile::Outcome::Done();
  }
  StatusOr<reconcile::Outcome> Remove(reconcile::Pass& /*pass*/, const R& /*resource*/) override {
    return reconcile::Outcome::Done();
  }
};

}  // namespace tutti
