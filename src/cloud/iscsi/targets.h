// The rules of iSCSI targets. A target's volumes are attached to it, as "iscsi-target/NAME".
#pragma once

#include <string>

#include "cloud/core/transaction.h"
#include "tutti/v1/iscsi.pb.h"

namespace tutti::iscsi {

inline constexpr int kMostLuns = 32;

// The status has the IQN, the portal and the CHAP user from the creation on. LUNs may name volumes that are
// still being made; the target is READY once it exports them all.
core::KindRules<v1::IscsiTarget> TargetRules();

Status CheckInitiatorIqn(const std::string& name);

// The name under which a target attaches volumes.
std::string UserOf(const v1::IscsiTarget& target);

core::Key NetworkKeyOf(const v1::IscsiTarget& target);

}  // namespace tutti::iscsi
