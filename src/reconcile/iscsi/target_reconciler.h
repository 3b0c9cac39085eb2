#pragma once

#include "drivers/iscsi/driver.h"
#include "reconcile/framework/reconciler.h"
#include "tutti/v1/iscsi.pb.h"

namespace tutti::reconcile {

// Nodes run from a target's other LUNs whatever is wrong with one, so every pass exports all that it can, and
// nothing but deletion takes a target down.
class IscsiTargetReconciler final : public Reconciler<v1::IscsiTarget> {
 public:
  explicit IscsiTargetReconciler(iscsi::Driver& driver) : driver_(driver) {}

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::IscsiTarget& target) override;
  StatusOr<Outcome> Remove(Pass& pass, const v1::IscsiTarget& target) override;
  Status Audit(core::Reader& reader, core::Findings& findings) override;
  bool heals() const override { return true; }

 private:
  iscsi::Driver& driver_;
};

}  // namespace tutti::reconcile
