#include "cloud/core/persist.h"

#include <algorithm>
#include <set>

#include "cloud/core/audit.h"
#include "cloud/core/cloud.h"
#include "cloud/core/layout.h"
#include "cloud/core/quota.h"
#include "cloud/core/references.h"

namespace tutti::core {
namespace {

// The keys that a record should have, each with the error for finding it taken (OK if it is no claim).
std::map<std::string, Status> WantedKeys(const Registry& kinds, const Resource& resource) {
  const std::string path = resource.key().Path();
  std::map<std::string, Status> keys;
  if (const auto owner = OwnerOf(kinds, resource)) keys[layout::ChildrenOf(*owner) + path];
  if (resource.record.cleaned()) return keys;
  for (const HeldReference& reference : ReferencesOf(kinds, resource)) {
    if (reference.on_delete != v1::Reference::IGNORE) keys[layout::HoldersOf(reference.target) + path];
  }
  if (const auto& indexes = resource.kind().rules.indexes) {
    for (const Index& index : indexes(resource.message(), resource.private_part)) {
      keys[index.conflict.ok() ? layout::Indexed(index.name, index.value) + path
                               : layout::Claim(index.name, index.value)] = index.conflict;
    }
  }
  return keys;
}

Status UpdateKeys(Transaction& txn, const Resource* before, Resource& after) {
  std::set<std::string> stale;
  if (before != nullptr) stale.insert(before->record.keys().begin(), before->record.keys().end());
  after.record.clear_keys();
  for (const auto& [key, conflict] : WantedKeys(txn.cloud().kinds(), after)) {
    after.record.add_keys(key);
    if (stale.erase(key) > 0) continue;
    if (!conflict.ok()) {
      ASSIGN_OR_RETURN(const std::optional<std::string> holder, txn.Read(key));
      if (holder) return conflict;
    }
    txn.Put(key, conflict.ok() ? "" : after.key().Path());
    if (const std::optional<Key> linked = layout::LinkedTo(key)) txn.Put(layout::Pin(*linked), "");
  }
  for (const std::string& key : stale) txn.Erase(key);
  return OkStatus();
}

Amounts FootprintOf(const Resource& resource) {
  Amounts amounts;
  if (const auto& footprint = resource.kind().rules.footprint) {
    for (const auto& [name, amount] : footprint(resource.message(), resource.private_part)) {
      if (amount != 0) amounts[name] = amount;
    }
  }
  if (!resource.kind().global()) amounts[resource.kind().quota_name()] = 1;
  return amounts;
}

Status Account(Transaction& txn, const Resource& resource, const Amounts& before, const Amounts& after,
               const Deed& deed) {
  records::LedgerEntry entry;
  if (Footprint(before.begin(), before.end()) != Footprint(after.begin(), after.end())) {
    if (!resource.kind().global()) RETURN_IF_ERROR(Charge(txn, resource.metadata().project(), before, after));
    *entry.mutable_footprint_before() = before;
    *entry.mutable_footprint_after() = after;
  } else if (deed.action.empty()) {
    return OkStatus();
  }
  entry.set_uid(resource.metadata().uid());
  entry.mutable_event()->set_action(deed.action);
  entry.mutable_event()->set_detail(deed.detail);
  AppendToLedger(txn, resource.key(), std::move(entry));
  return OkStatus();
}

}  // namespace

Status Persist(Transaction& txn, const Resource* before, Resource& after, const Deed& deed) {
  RETURN_IF_ERROR(UpdateKeys(txn, before, after));
  *after.record.mutable_footprint() = FootprintOf(after);
  RETURN_IF_ERROR(Account(
      txn, after, (before != nullptr ? before->record : records::Record::default_instance()).footprint(),
      after.record.footprint(), deed));
  txn.Put(layout::Record(after.key()), after.Encode());
  const auto& on_write = after.kind().rules.on_write;
  return on_write ? on_write(txn, before != nullptr ? &before->message() : nullptr, &after.message())
                  : OkStatus();
}

Status Drop(Transaction& txn, const Resource& resource, const Deed& deed) {
  for (const std::string& key : resource.record.keys()) txn.Erase(key);
  txn.Erase(layout::Pin(resource.key()));
  txn.Erase(layout::Record(resource.key()));
  RETURN_IF_ERROR(Account(txn, resource, resource.record.footprint(), {}, deed));
  const auto& on_write = resource.kind().rules.on_write;
  return on_write ? on_write(txn, &resource.message(), nullptr) : OkStatus();
}

Status CheckVersion(const Resource& resource, int64_t version) {
  if (version == 0 || version == resource.metadata().version()) return OkStatus();
  return Aborted("{} has version {}, not {}: someone changed it meanwhile; read it again and retry",
                 resource.key().ToString(), resource.metadata().version(), version);
}

std::optional<Key> OwnerOf(const Registry& kinds, const Resource& resource) {
  const std::string& owner = resource.metadata().owner();
  const size_t slash = owner.find('/');
  const Kind* const kind = kinds.Find(owner.substr(0, slash));
  if (kind == nullptr) return std::nullopt;
  return Key::For(kind->prototype->GetDescriptor(), resource.metadata().project(), owner.substr(slash + 1));
}

}  // namespace tutti::core
