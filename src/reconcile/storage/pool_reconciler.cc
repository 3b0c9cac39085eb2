#include "reconcile/storage/pool_reconciler.h"

#include <set>

#include "base/log.h"
#include "cloud/hosts/hosts.h"
#include "cloud/storage/contents.h"
#include "cloud/storage/moves.h"
#include "cloud/storage/pools.h"
#include "cloud/storage/reach.h"
#include "reconcile/storage/pool_audit.h"

namespace tutti::reconcile {
namespace {

using Access = v1::PoolStatus::Access;

// How soon a shared pool notices a new host or new garbage, and how soon what has failed is tried again.
constexpr Duration kPoolVisitPeriod = 3s;
constexpr Duration kSurveyPeriod = 5min;
constexpr size_t kCephRemovalsAtOnce = 4;

Time NowOf(Pass& pass) { return pass.reader().cloud().clock().Now(); }

Status RecordAccess(Pass& pass, const Access& found) {
  const auto amend = [&](v1::Pool& pool, core::PrivatePart& /*unused*/) {
    auto& all = *pool.mutable_status()->mutable_access();
    const auto known =
        std::find_if(all.begin(), all.end(), [&](const Access& old) { return old.host() == found.host(); });
    Access& access = known != all.end() ? *known : *all.Add();
    access.set_host(found.host());
    access.set_problem(found.problem());
    // A host that fails now may still have guests that connected earlier, and must then be fenced.
    if (found.problem().empty()) *access.mutable_addresses() = found.addresses();
    return OkStatus();
  };
  return pass.Amend<v1::Pool>(amend).status();
}

Status RecordDirectory(Pass& pass, const std::string& directory) {
  const auto amend = [&](v1::Pool& pool, core::PrivatePart& /*unused*/) {
    pool.mutable_status()->set_directory(directory);
    return OkStatus();
  };
  return pass.Amend<v1::Pool>(amend).status();
}

Status DropFromRecords(Pass& pass, const std::string& layer_id) {
  RETURN_IF_ERROR(pass.Step("image-removed"));
  return pass.Commit([&](core::Transaction& txn) { return storage::DropLayer(txn, layer_id); });
}

}  // namespace

// Named by the uid under an operator's path, which other pools and other clouds may be using too.
std::string PoolReconciler::PlaceOf(const v1::Pool& pool) const {
  if (storage::IsCeph(pool)) return fmt::format("{}/{}", pool.spec().ceph_pool(), storage::RbdPrefixOf(pool));
  if (pool.spec().path().empty()) return root_ / pool.metadata().name();
  return Path(pool.spec().path()) / ("tutti-" + pool.metadata().uid());
}

StatusOr<Outcome> PoolReconciler::Reconcile(Pass& pass, const v1::Pool& pool) {
  if (storage::IsShared(pool) && (drivers_.ceph == nullptr || drivers_.other_hosts == nullptr)) {
    return Outcome::Failed(Unimplemented("this daemon has only local pools"));
  }
  // A repair has nobody waiting to hear that Ceph is down, and must not leave the pool FAILED for that.
  if (IsRequested(pool) || pool.status().directory() != PlaceOf(pool)) {
    ASSIGN_OR_RETURN(Outcome made, Make(pass, pool));
    if (made.type != Outcome::Type::kDone) return made;
  }
  return Upkeep(pass, pool);
}

StatusOr<Outcome> PoolReconciler::Make(Pass& pass, const v1::Pool& pool) {
  const std::string place = PlaceOf(pool);
  // A folder is made only once: if it has gone, its disk is probably not mounted, and doctor says so.
  if (!storage::IsCeph(pool) && pool.status().directory() != place) {
    RETURN_IF_ERROR(drivers_.disks.MakeFolder(root_));
    const Status made = drivers_.disks.MakeFolder(place);
    if (!made.ok()) return Outcome::Failed(Annotate(made, "a pool's path must be an existing folder"));
    RETURN_IF_ERROR(pass.Step("folder-made"));
    RETURN_IF_ERROR(RecordDirectory(pass, place));
  }
  if (!storage::IsShared(pool)) return Outcome::Done();

  ASSIGN_OR_RETURN(const v1::Pool made, storage::LoadPool(pass.reader(), pass.key().name));
  ASSIGN_OR_RETURN(const bool surveyed, Survey(pass, made));
  if (!surveyed) return Outcome::Wait("waiting for the hosts to try it");
  ASSIGN_OR_RETURN(const v1::Pool tried, storage::LoadPool(pass.reader(), pass.key().name));
  const Status reaches = storage::CheckReaches(tried, pool.status().host());
  if (!reaches.ok()) return Outcome::Failed(reaches);
  if (!storage::IsKnownToReach(tried, pool.status().host()))
    return Outcome::Wait("trying it", kPoolVisitPeriod);
  RETURN_IF_ERROR(RecordDirectory(pass, place));
  return Outcome::Done();
}

StatusOr<bool> PoolReconciler::Survey(Pass& pass, const v1::Pool& pool) {
  ASSIGN_OR_RETURN(const std::vector<v1::Host> online, hosts::Online(pass.reader()));
  std::set<std::string> names = {pool.status().host()};
  for (const v1::Host& host : online) names.insert(host.metadata().name());
  bool all_ended = true;
  for (const std::string& host : names) {
    ASSIGN_OR_RETURN(const bool ended, TryOn(pass, pool, host));
    all_ended = all_ended && ended;
  }
  return all_ended;
}

StatusOr<bool> PoolReconciler::TryOn(Pass& pass, const v1::Pool& pool, const std::string& host) {
  // With the generation, so that new monitors or a new key are tried at once.
  const std::string work =
      fmt::format("try {} {} on {}", pool.metadata().uid(), pool.metadata().generation(), host);
  if (pauses_.Lasts(work, NowOf(pass)) && storage::AccessOf(pool, host) != nullptr) return true;
  if (pauses_.Lasts("silent " + work, NowOf(pass))) return true;
  const auto answer = pass.RunJob(
      work, [others = drivers_.other_hosts, pool, host](const JobContext&) -> StatusOr<std::string> {
        ASSIGN_OR_RETURN(const Access access, others->Try(pool, host));
        return access.SerializeAsString();
      });
  if (!answer) return false;
  Access access;
  if (!answer->ok() || !access.ParseFromString(**answer)) {
    LogIfError(answer->status(), fmt::format("having host {} try {}", host, pass.key().ToString()));
    pauses_.Begin("silent " + work, NowOf(pass), kPoolVisitPeriod);
    return true;
  }
  RETURN_IF_ERROR(RecordAccess(pass, access));
  // An operation waits for all hosts, so one that has failed must not begin again before the slowest has
  // ended.
  const Duration retry = core::IsUnsteady(pool.status().phase()) ? 15s : kPoolVisitPeriod;
  pauses_.Begin(work, NowOf(pass), access.problem().empty() ? kSurveyPeriod : retry);
  return true;
}

StatusOr<Outcome> PoolReconciler::Upkeep(Pass& pass, const v1::Pool& pool) {
  const auto record = pass.private_part().As<records::PoolRecord>();
  for (const records::PoolRecord::Arrival& arrival : record.arrivals())
    RETURN_IF_ERROR(MakeArrival(pass, arrival));
  // Trouble here is no reason to keep the pool from being used.
  const Status removed = RemoveGarbage(pass, pool);
  LogIfError(removed, "removing garbage from " + pass.key().ToString());
  if (storage::IsShared(pool) && !core::IsUnsteady(pool.status().phase()))
    RETURN_IF_ERROR(Survey(pass, pool));
  const bool at_rest = !storage::IsShared(pool) && record.arrivals().empty() && removed.ok();
  return at_rest ? Outcome::Done() : Outcome::Done(kPoolVisitPeriod);
}

Status PoolReconciler::MakeArrival(Pass& pass, const records::PoolRecord::Arrival& arrival) {
  if (pauses_.Lasts(arrival.layer(), NowOf(pass))) return OkStatus();
  ASSIGN_OR_RETURN(const storage::Layer layer, storage::LoadLayer(pass.reader(), arrival.layer()));
  const StatusOr<bool> made = MakeLayer(pass, drivers_, layer);
  if (made.ok() && !*made) return OkStatus();
  ASSIGN_OR_RETURN(const bool still_wanted, storage::HasSeveralHolders(pass.reader(), arrival.layer()));
  if (!made.ok() && !IsFinal(made.status()) && still_wanted) {
    LogIfError(made.status(), "moving " + arrival.volume());
    pauses_.Begin(arrival.layer(), NowOf(pass), kPoolVisitPeriod);
    return OkStatus();
  }
  RETURN_IF_ERROR(pass.Step("arrival-made"));
  return pass.Commit(
      [&](core::Transaction& txn) { return storage::EndArrival(txn, arrival, made.status()); });
}

Status PoolReconciler::RemoveGarbage(Pass& pass, const v1::Pool& pool) {
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<storage::Garbage> garbage,
                     storage::GarbageIn(pass.reader(), pass.key().name));
    const auto is_left = [](const storage::Garbage& layer) { return layer.left_since.has_value(); };
    if (std::ranges::none_of(garbage, is_left)) return OkStatus();
    if (!storage::IsShared(pool)) return CollectGarbage(pass, drivers_.disks);
    // In a folder that is not mounted, every file would seem to have gone already.
    if (!storage::IsCeph(pool)) RETURN_IF_ERROR(drivers_.disks.Measure(PlaceOf(pool)));
    size_t unfinished = 0;
    bool any_gone = false;
    for (size_t i = 0; i < garbage.size() && unfinished < kCephRemovalsAtOnce; ++i) {
      if (pauses_.Lasts(garbage[i].id, NowOf(pass))) continue;
      ASSIGN_OR_RETURN(const bool gone, RemoveShared(pass, pool, garbage[i].id));
      unfinished += gone ? 0 : 1;
      any_gone = any_gone || gone;
    }
    if (!any_gone) return OkStatus();
    // An unfinished copy may have been the last to hold a layer of this host.
    RETURN_IF_ERROR(CollectGarbage(pass, drivers_.disks));
  }
}

StatusOr<bool> PoolReconciler::RemoveShared(Pass& pass, const v1::Pool& pool, const std::string& layer_id) {
  if (pool.status().directory().empty()) {  // The pool was never made, and so neither was the layer.
    RETURN_IF_ERROR(DropFromRecords(pass, layer_id));
    return true;
  }
  if (!storage::IsCeph(pool)) {
    RETURN_IF_ERROR(RemoveLayerFile(pass, drivers_.disks, layer_id));
    return true;
  }
  ASSIGN_OR_RETURN(const storage::Contents contents, storage::ContentsOf(pass.reader(), layer_id));
  const auto remove = [ceph = drivers_.ceph, contents](const images::Work& work) {
    return ceph->Remove(contents.rbd.value_or(RbdImage()), work.cancel);
  };
  // A pool that is being deleted can have no jobs.
  StatusOr<bool> gone = true;
  if (!core::IsDeleting(pool)) {
    gone = RunDiskJob(pass, "remove " + layer_id, "", remove, OnError::kRetry);
  } else if (const Status removed = remove({}); !removed.ok()) {
    return removed;
  }
  if (!gone.ok()) {
    LogIfError(gone.status(), "removing the layer " + layer_id);
    pauses_.Begin(layer_id, NowOf(pass), kPoolVisitPeriod);
    return false;
  }
  if (*gone) RETURN_IF_ERROR(DropFromRecords(pass, layer_id));
  return gone;
}

// A pool whose update has failed still has its disks.
StatusOr<Outcome> PoolReconciler::Abandon(Pass& pass, const v1::Pool& pool) {
  if (pool.status().directory().empty() || core::IsUnsteady(pool.status().phase())) return Outcome::Done();
  return Upkeep(pass, pool);
}

StatusOr<Outcome> PoolReconciler::Remove(Pass& pass, const v1::Pool& pool) {
  const auto record = pass.private_part().As<records::PoolRecord>();
  for (const records::PoolRecord::Arrival& arrival : record.arrivals()) {
    RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) {
      return storage::EndArrival(txn, arrival, FailedPrecondition("the pool is being deleted"));
    }));
  }
  RETURN_IF_ERROR(CollectGarbage(pass, drivers_.disks));
  RETURN_IF_ERROR(RemoveGarbage(pass, pool));
  ASSIGN_OR_RETURN(const auto layers, storage::LayersIn(pass.reader(), pool.metadata().name(), 1));
  if (!layers.empty()) return Outcome::Wait("waiting for copies out of the pool", 2s);
  if (storage::IsCeph(pool)) return Outcome::Done();
  const Path folder = PlaceOf(pool);
  ASSIGN_OR_RETURN(const std::vector<std::string> names, drivers_.disks.List(folder));
  for (const std::string& name : names) {
    if (name.starts_with(storage::kProbePrefix)) RETURN_IF_ERROR(drivers_.disks.Remove(folder / name));
  }
  RETURN_IF_ERROR(drivers_.disks.Remove(folder));
  RETURN_IF_ERROR(pass.Step("folder-removed"));
  return Outcome::Done();
}

StatusOr<v1::PoolUsage> PoolReconciler::Measure(core::Reader& reader, const v1::Pool& pool) const {
  v1::PoolUsage usage;
  const std::string& host = pool.status().host();
  if (!storage::IsShared(pool) && !host.empty() && host != reader.cloud().host_name() &&
      drivers_.other_hosts != nullptr) {
    ASSIGN_OR_RETURN(usage, drivers_.other_hosts->Measure(pool));
  } else {
    ASSIGN_OR_RETURN(const images::Space space, SpaceUnder(reader, drivers_, pool, PlaceOf(pool)));
    usage.set_filesystem_bytes(space.total);
    usage.set_free_bytes(space.free);
  }
  ASSIGN_OR_RETURN(const int64_t promised, storage::PromisedBytes(reader, pool.metadata().name()));
  usage.set_capacity_bytes(pool.spec().capacity_bytes());
  usage.set_promised_bytes(promised);
  return usage;
}

}  // namespace tutti::reconcile
