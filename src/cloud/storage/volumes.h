// The rules of volumes. attachment.h has those for guests, and tasks.h those for the reconciler.
#pragma once

#include "cloud/core/transaction.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::storage {

core::KindRules<v1::Volume> VolumeRules();

// Refused for a volume that is held already or attached.
StatusOr<v1::Volume> HoldVolume(core::Transaction& txn, const core::Key& key, const std::string& reason);
// Releasing a free volume succeeds. An attachment is no hold, and is refused.
StatusOr<v1::Volume> ReleaseVolume(core::Transaction& txn, const core::Key& key);

// Each is FAILED_PRECONDITION with who has the volume, and the cure.
Status CheckNotHeld(const v1::Volume& volume);
Status CheckNotAttached(const v1::Volume& volume);

}  // namespace tutti::storage
