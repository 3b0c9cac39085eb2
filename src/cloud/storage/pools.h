// Pools, and what is promised from them. Both a pool's capacity and a project's quota count the full size of
// every volume, image and snapshot, however little of it is written and however much is shared.
#pragma once

#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::storage {

inline constexpr char kDefaultPool[] = "default";

core::KindRules<v1::Pool> PoolRules();

// The class of a pool that can take new disks.
StatusOr<v1::StorageClass> ClassOfUsablePool(core::Reader& reader, const std::string& pool);
StatusOr<int64_t> PromisedBytes(core::Reader& reader, const std::string& pool);
// "ssd_bytes" or "hdd_bytes".
std::string QuotaNameOf(v1::StorageClass storage_class);

// What a resource takes from one pool.
struct Share {
  std::string pool;
  v1::StorageClass storage_class;
  int64_t bytes;
};

// Only growth can be refused.
Status ReplaceShares(core::Transaction& txn, const std::vector<Share>& before,
                     const std::vector<Share>& after);

// Charges a kind's shares to their pools and to its project.
template <class R>
void ChargeShares(core::KindRules<R>& rules, std::vector<Share> (*shares_of)(const R&)) {
  rules.footprint = [=](const R& resource, const core::PrivatePart&) {
    core::Footprint footprint;
    for (const Share& share : shares_of(resource)) footprint[QuotaNameOf(share.storage_class)] += share.bytes;
    return footprint;
  };
  rules.on_write = [=](core::Transaction& txn, const R* before, const R* after) {
    const std::vector<Share> none;
    return ReplaceShares(txn, before ? shares_of(*before) : none, after ? shares_of(*after) : none);
  };
}

}  // namespace tutti::storage
