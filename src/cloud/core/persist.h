// The one place that writes records, with everything that must change along with them: references, indexes,
// the project's usage and the ledger.
#pragma once

#include "cloud/core/transaction.h"

namespace tutti::core {

// What the audit log says of a write. One with no action is logged only if it changes the footprint.
struct Deed {
  std::string action;
  std::string detail;
};

// `before` is null for a new record. The secrets of `after` are sealed.
Status Persist(Transaction& txn, const Resource* before, Resource& after, const Deed& deed);

Status Drop(Transaction& txn, const Resource& resource, const Deed& deed);

// ABORTED unless `version` is 0 or the resource's.
Status CheckVersion(const Resource& resource, int64_t version);

// The owner, if the resource has one.
std::optional<Key> OwnerOf(const Registry& kinds, const Resource& resource);

}  // namespace tutti::core
