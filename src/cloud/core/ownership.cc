#include "cloud/core/ownership.h"

#include "cloud/core/persist.h"

namespace tutti::core {

Status Disown(Transaction& txn, const Key& key) {
  ASSIGN_OR_RETURN(const Resource before, txn.GetAny(key, v1::EDITOR));
  if (before.deleting() || before.metadata().owner().empty()) return OkStatus();
  Resource after = before;
  after.mutable_metadata().clear_owner();
  after.mutable_metadata().set_version(before.metadata().version() + 1);
  return Persist(txn, &before, after, {"update", "metadata.owner"});
}

}  // namespace tutti::core
