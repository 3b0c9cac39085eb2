// What follows Transaction::Delete. The reconciler framework calls these in order, and may repeat each:
//
//   1. ClearTheWay marks the children, lets go of the holders, and waits until nothing refers to the
//   resource.
//   2. The kind's reconciler cleans the host.
//   3. FinishDeletion releases the resource's references and claims, and drops it once its children are gone.
//
// A child that its owner refers to therefore outlasts the owner's presence on the host: a guest stops before
// its disk goes. The resources of a project count as its children.
#pragma once

#include "cloud/core/transaction.h"

namespace tutti::core {

struct DeletionProgress {
  // The transaction had no room for more; call again.
  bool more = false;
  // What it waits for; blank if nothing.
  std::string waiting_for;
};

StatusOr<DeletionProgress> ClearTheWay(Transaction& txn, const Key& key);
StatusOr<DeletionProgress> FinishDeletion(Transaction& txn, const Key& key);

}  // namespace tutti::core
