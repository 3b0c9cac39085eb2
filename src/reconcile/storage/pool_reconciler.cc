#include "reconcile/storage/pool_reconciler.h"

#include <set>

#include "base/units.h"
#include "cloud/storage/pools.h"
#include "reconcile/storage/layer_files.h"

namespace tutti::reconcile {

// Named by the uid under an operator's path, which other pools and other clouds may be using too.
Path PoolReconciler::FolderOf(const v1::Pool& pool) const {
  if (pool.spec().path().empty()) return root_ / pool.metadata().name();
  return Path(pool.spec().path()) / ("tutti-" + pool.metadata().uid());
}

StatusOr<Outcome> PoolReconciler::Reconcile(Pass& pass, const v1::Pool& pool) {
  const Path folder = FolderOf(pool);
  // A folder is made only once: if it has gone, its disk is probably not mounted, and doctor says so.
  if (pool.status().directory() == folder) return Outcome::Done();
  RETURN_IF_ERROR(disks_.MakeFolder(root_));
  const Status made = disks_.MakeFolder(folder);
  if (!made.ok()) return Outcome::Failed(Annotate(made, "a pool's path must be an existing folder"));
  RETURN_IF_ERROR(pass.Step("folder-made"));
  RETURN_IF_ERROR(pass.Amend<v1::Pool>([&](v1::Pool& amended, core::PrivatePart&) {
    amended.mutable_status()->set_directory(folder);
    return OkStatus();
  }));
  return Outcome::Done();
}

StatusOr<Outcome> PoolReconciler::Remove(Pass& pass, const v1::Pool& pool) {
  RETURN_IF_ERROR(CollectGarbage(pass, disks_));
  ASSIGN_OR_RETURN(const auto layers, storage::LayersIn(pass.reader(), pool.metadata().name(), 1));
  if (!layers.empty()) return Outcome::Wait("waiting for copies out of the pool", 2s);
  RETURN_IF_ERROR(disks_.Remove(FolderOf(pool)));
  RETURN_IF_ERROR(pass.Step("folder-removed"));
  return Outcome::Done();
}

StatusOr<v1::PoolUsage> PoolReconciler::Measure(core::Reader& reader, const v1::Pool& pool) const {
  ASSIGN_OR_RETURN(const int64_t promised, storage::PromisedBytes(reader, pool.metadata().name()));
  ASSIGN_OR_RETURN(const images::Space space, disks_.Measure(FolderOf(pool)));
  v1::PoolUsage usage;
  usage.set_capacity_bytes(pool.spec().capacity_bytes());
  usage.set_promised_bytes(promised);
  usage.set_filesystem_bytes(space.total);
  usage.set_free_bytes(space.free);
  return usage;
}

Status PoolReconciler::Audit(core::Reader& reader, core::Findings& findings) {
  if (const Status tools = images::CheckPrerequisites(); tools.ok()) {
    findings.Pass("qemu-img", "is installed");
  } else {
    findings.Problem("qemu-img", MessageOf(tools));
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Pool> pools, reader.ListAll<v1::Pool>());
  for (const v1::Pool& pool : pools) {
    if (pool.status().host() != reader.cloud().host_name() || pool.status().directory().empty()) continue;
    RETURN_IF_ERROR(AuditPool(reader, pool, findings));
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> garbage, storage::GarbageLayers(reader));
  for (const std::string& id : garbage) {
    findings.Problem("layer " + id, "is no longer needed, but has not been removed", "see the daemon's log");
  }
  return OkStatus();
}

Status PoolReconciler::AuditPool(core::Reader& reader, const v1::Pool& pool, core::Findings& findings) const {
  const std::string subject = core::KeyOf(pool).ToString();
  const Path folder = FolderOf(pool);
  const StatusOr<images::Space> space = disks_.Measure(folder);
  if (!space.ok()) {
    findings.Problem(subject, MessageOf(space.status()), "mount its disk");
    return OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, disks_.List(folder));
  ASSIGN_OR_RETURN(const std::vector<storage::Layer> layers,
                   storage::LayersIn(reader, pool.metadata().name()));
  std::set<std::string> unclaimed(names.begin(), names.end());
  for (const storage::Layer& layer : layers) {
    const Path path = folder / Path(layer.id()).filename();
    if (unclaimed.erase(path.filename()) == 0 && layer.written()) {
      findings.Problem(subject, path.native() + " is missing",
                       "put it back from a backup, or delete what used it");
    }
  }
  for (const std::string& name : unclaimed) {
    findings.Problem(subject, (folder / name).native() + " belongs to nothing", "move it out of the pool");
  }
  const std::string fill =
      fmt::format("has {} free of {}", FormatSize(space->free), FormatSize(space->total));
  if (space->free < space->total / 20) {
    findings.Warning(subject, fill, "make room: guests pause when their disk is full");
  } else {
    findings.Pass(subject, fill);
  }
  return OkStatus();
}

}  // namespace tutti::reconcile
