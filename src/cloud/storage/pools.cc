#include "cloud/storage/pools.h"

#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/cloud.h"
#include "cloud/hosts/hosts.h"
#include "cloud/storage/ceph_spec.h"
#include "cloud/storage/handover.h"
#include "cloud/storage/reach.h"

namespace tutti::storage {
namespace {

std::string PromisedKey(const std::string& pool) { return "storage/promised/" + pool; }

Status PreparePlace(core::Change<v1::Pool>& change) {
  v1::Pool& pool = change.after;
  v1::PoolSpec& spec = *pool.mutable_spec();
  if (!v1::Pool::Type_IsValid(spec.type()))
    return InvalidArgument("type must be local, shared-folder or ceph");
  if (change.before != nullptr && TypeOf(pool) != TypeOf(*change.before)) {
    return InvalidArgument("spec.type cannot be changed after creation; create a new pool instead");
  }
  // A record of an earlier release stays as it is, so that no update of its labels becomes one of its spec.
  spec.set_type(change.before != nullptr ? change.before->spec().type() : TypeOf(pool));
  RETURN_IF_ERROR(NormaliseCephSpec(spec));
  if (spec.type() == v1::Pool::SHARED_FOLDER && spec.path().empty()) {
    return InvalidArgument("a shared folder needs path, at which every host has it mounted");
  }
  if (change.before != nullptr || spec.host().empty()) return OkStatus();
  if (IsShared(pool))
    return InvalidArgument("host goes only with a local pool; every host uses a shared one");
  if (spec.host() != change.txn.cloud().host_name()) RETURN_IF_ERROR(hosts::Get(change.txn, spec.host()));
  if (!pool.status().host().empty()) pool.mutable_status()->set_host(spec.host());
  return OkStatus();
}

Status PreparePool(core::Change<v1::Pool>& change) {
  v1::PoolSpec& spec = *change.after.mutable_spec();
  if (spec.storage_class() == v1::STORAGE_CLASS_UNSPECIFIED) spec.set_storage_class(v1::SSD);
  if (spec.capacity_bytes() < 0) return InvalidArgument("capacity_bytes cannot be negative; 0 is no limit");
  if (!spec.path().empty() && (!spec.path().starts_with('/') || Printable(spec.path()) != spec.path())) {
    return InvalidArgument("path {} must be absolute, such as /srv/disks", Quote(spec.path()));
  }
  RETURN_IF_ERROR(PreparePlace(change));
  if (change.before == nullptr) return OkStatus();

  const std::string& name = change.after.metadata().name();
  ASSIGN_OR_RETURN(const int64_t promised, PromisedBytes(change.txn, name));
  if (spec.capacity_bytes() != 0 && spec.capacity_bytes() < promised) {
    return FailedPrecondition("pool {} has promised {}, so its capacity cannot be {}", name,
                              FormatSize(promised), FormatSize(spec.capacity_bytes()));
  }
  if (spec.storage_class() == change.before->spec().storage_class()) return OkStatus();
  ASSIGN_OR_RETURN(const auto holders, change.txn.HolderKeys(core::KeyOf(change.after)));
  if (promised == 0 && holders.empty()) return OkStatus();
  return FailedPrecondition("pool {} is not empty, so its class cannot change; make another pool", name);
}

Status CheckPoolCanGo(core::Transaction& txn, const v1::Pool& pool) {
  const std::string& name = pool.metadata().name();
  if (name == kDefaultPool) return FailedPrecondition("the pool default always exists");
  ASSIGN_OR_RETURN(const std::optional<std::string> hosts_own,
                   txn.Read(DefaultPoolKey(pool.status().host())));
  if (hosts_own == name) {
    return FailedPrecondition("pool {} is the default pool of host {}, and goes with that host", name,
                              pool.status().host());
  }
  ASSIGN_OR_RETURN(const int64_t promised, PromisedBytes(txn, name));
  ASSIGN_OR_RETURN(const auto holders, txn.HolderKeys(core::KeyOf(pool)));
  // The engine refuses for volumes and images, and names them. Snapshots do not refer to their pools.
  if (promised == 0 || !holders.empty()) return OkStatus();
  return FailedPrecondition(
      "pool {} still has {} of snapshots, or of volumes that are moving in; delete them first", name,
      FormatSize(promised));
}

}  // namespace

core::KindRules<v1::Pool> PoolRules() {
  core::KindRules<v1::Pool> rules{
      .reconciled = true, .public_read = true, .prepare = PreparePool, .before_delete = CheckPoolCanGo};
  rules.indexes = [](const v1::Pool& pool, const core::PrivatePart& /*unused*/) {
    return IsShared(pool) ? std::vector{MovableFrom(pool.status().host())} : std::vector<core::Index>();
  };
  return rules;
}

StatusOr<v1::Pool> LoadPool(core::Reader& reader, const std::string& name) {
  return reader.AsSystem([&] { return reader.Get<v1::Pool>("", name); });
}

Status CheckWasMade(const v1::Pool& pool) {
  if (!pool.status().directory().empty() || pool.status().phase() != v1::FAILED) return OkStatus();
  return FailedPrecondition("pool {} has failed: {}", pool.metadata().name(), pool.status().reason());
}

StatusOr<v1::Pool> UsablePool(core::Reader& reader, const std::string& name) {
  ASSIGN_OR_RETURN(v1::Pool pool, LoadPool(reader, name));
  if (core::IsDeleting(pool)) return FailedPrecondition("pool {} is being deleted", name);
  RETURN_IF_ERROR(CheckWasMade(pool));
  return pool;
}

Status CheckPoolTakes(const v1::Pool& pool, bool flat) {
  if (!flat || !IsCeph(pool)) return OkStatus();
  return FailedPrecondition(
      "pool {} is in Ceph, which has no flat volumes, as iSCSI and block devices need a file; use a local "
      "pool or a shared folder",
      pool.metadata().name());
}

Status EditPoolRecord(core::Transaction& txn, const std::string& pool,
                      const std::function<void(records::PoolRecord&)>& edit) {
  const auto amend = [&](v1::Pool& /*unused*/, core::PrivatePart& part) {
    auto record = part.As<records::PoolRecord>();
    edit(record);
    part.Set(record);
    return OkStatus();
  };
  return txn.Amend<v1::Pool>(core::KeyFor<v1::Pool>("", pool), amend).status();
}

Status CheckRoom(core::Reader& reader, const v1::Pool& pool, int64_t bytes) {
  const int64_t capacity = pool.spec().capacity_bytes();
  ASSIGN_OR_RETURN(const int64_t promised, PromisedBytes(reader, pool.metadata().name()));
  if (capacity == 0 || promised + bytes <= capacity) return OkStatus();
  return ResourceExhausted("pool {} has {} of its {} left, but {} more is wanted; use another pool",
                           pool.metadata().name(), FormatSize(capacity - promised), FormatSize(capacity),
                           FormatSize(bytes));
}

StatusOr<int64_t> PromisedBytes(core::Reader& reader, const std::string& pool) {
  ASSIGN_OR_RETURN(const std::optional<std::string> stored, reader.Read(PromisedKey(pool)));
  return ParseInt(stored.value_or("")).value_or(0);
}

std::string QuotaNameOf(v1::StorageClass storage_class) {
  return storage_class == v1::HDD ? "hdd_bytes" : "ssd_bytes";
}

Status ReplaceShares(core::Transaction& txn, const std::vector<Share>& before,
                     const std::vector<Share>& after) {
  std::map<std::string, int64_t> growth;
  for (const Share& share : before) growth[share.pool] -= share.bytes;
  for (const Share& share : after) growth[share.pool] += share.bytes;
  for (const auto& [name, bytes] : growth) {
    if (bytes == 0) continue;
    ASSIGN_OR_RETURN(const int64_t promised, PromisedBytes(txn, name));
    if (bytes > 0) {
      ASSIGN_OR_RETURN(const v1::Pool pool, LoadPool(txn, name));
      RETURN_IF_ERROR(CheckRoom(txn, pool, bytes));
    }
    if (promised + bytes == 0) {
      txn.Erase(PromisedKey(name));
    } else {
      txn.Put(PromisedKey(name), std::to_string(promised + bytes));
    }
  }
  return OkStatus();
}

}  // namespace tutti::storage
