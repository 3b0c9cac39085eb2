#include "daemon/restore/survey.h"

#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "base/process.h"
#include "cloud/compute/vm_spec.h"
#include "cloud/storage/layers.h"
#include "daemon/restore/stored.h"
#include "drivers/qemu/guest_folder.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::daemon {
namespace {

using storage::Layer;

// The name of the file that an overlay lies on; blank if there is none. No guest can write this header.
StatusOr<std::string> BackingFileOf(const Path& overlay) {
  constexpr off_t kNameOffset = 8, kNameLength = 16;
  constexpr uint32_t kLongestName = 1023;
  if (overlay.extension() != ".qcow2") return "";
  ASSIGN_OR_RETURN(const Fd file, OpenFile(overlay, O_RDONLY));
  uint64_t offset = 0;
  uint32_t length = 0;
  if (pread(file.get(), &offset, sizeof offset, kNameOffset) < 0 ||
      pread(file.get(), &length, sizeof length, kNameLength) < 0) {
    return ErrnoError(errno, overlay.native());
  }
  std::string name(offset == 0 ? 0 : std::min(be32toh(length), kLongestName), '\0');
  if (pread(file.get(), name.data(), name.size(), static_cast<off_t>(be64toh(offset))) != std::ssize(name))
    return "";
  return Path(name).filename().native();
}

// The daemon would begin any other file again, and so empty it.
bool WasComplete(const Layer& layer) { return layer.written() && !layer.format().empty(); }

Status FindBases(PoolSurvey& survey) {
  std::vector<std::string> pending(survey.later.begin(), survey.later.end());
  while (!pending.empty()) {
    ASSIGN_OR_RETURN(const std::string below, BackingFileOf(survey.folder / pending.back()));
    pending.pop_back();
    if (below.empty() || survey.later.contains(below) || !PathExists(survey.folder / below)) continue;
    if (survey.bases.insert(below).second) pending.push_back(below);
  }
  return OkStatus();
}

StatusOr<PoolSurvey> SurveyPool(core::Reader& reader, const std::string& pool, const Path& folder) {
  ASSIGN_OR_RETURN(const std::vector<std::string> files, ListDirectory(folder));
  PoolSurvey survey{.pool = pool, .folder = folder, .later = {files.begin(), files.end()}};
  ASSIGN_OR_RETURN(const std::vector<Layer> layers, storage::LayersIn(reader, pool));
  for (const Layer& layer : layers) {
    const std::string file = Path(layer.id()).filename();
    if (WasComplete(layer) && survey.later.erase(file) == 0) survey.missing.insert(file);
  }
  RETURN_IF_ERROR(FindBases(survey));
  return survey;
}

Status SurveyPools(core::Cloud& cloud, const Path& data_dir, Survey& survey) {
  core::Reader reader(cloud, core::Caller::System());
  ASSIGN_OR_RETURN(const std::vector<std::string> folders, ListDirectory(data_dir / "pools"));
  std::set<std::string> unknown(folders.begin(), folders.end());
  ASSIGN_OR_RETURN(const auto pools, AllStored<v1::Pool>(cloud.store()));
  for (const Stored<v1::Pool>& stored : pools) {
    const v1::Pool& pool = stored.resource;
    const std::string& name = pool.metadata().name();
    if (pool.status().directory().empty()) continue;
    const bool is_here = pool.status().host() == cloud.host_name() && pool.spec().type() != v1::Pool::CEPH;
    const bool in_data_dir = pool.spec().path().empty();
    const Path folder = in_data_dir ? data_dir / "pools" / name : Path(pool.status().directory());
    if (!is_here || (!in_data_dir && !PathExists(folder))) {
      survey.unexamined_pools.push_back(name);
      continue;
    }
    if (in_data_dir) unknown.erase(name);
    ASSIGN_OR_RETURN(survey.pools.emplace_back(), SurveyPool(reader, name, folder));
  }
  for (const std::string& name : unknown) {
    if (name.find('.') == std::string::npos) survey.later_pools.push_back(data_dir / "pools" / name);
  }
  return OkStatus();
}

Status SurveyGuests(core::Cloud& cloud, const Path& data_dir, Survey& survey) {
  ASSIGN_OR_RETURN(const auto vms, AllStored<v1::Vm>(cloud.store()));
  std::map<std::string, const v1::Vm*> by_uid;
  for (const Stored<v1::Vm>& vm : vms) by_uid[vm.resource.metadata().uid()] = &vm.resource;
  ASSIGN_OR_RETURN(const std::vector<std::string> uids, ListDirectory(data_dir / "guests"));
  for (const std::string& uid : uids) {
    const qemu::GuestFolder folder(data_dir / "guests" / uid);
    const v1::Vm* const vm = by_uid[uid];
    if (vm == nullptr) survey.later_guests.push_back(folder.root());
    ASSIGN_OR_RETURN(const std::optional<Process> process, Process::Adopt(folder.qemu_identity()));
    if (!process) continue;
    survey.running.push_back(fmt::format(
        "{} (process {})", vm != nullptr ? core::KeyOf(*vm).ToString() : "guest " + uid, process->pid()));
    if (vm == nullptr || !compute::IsPowered(*vm)) survey.unexpected_guest_runs = true;
  }
  return OkStatus();
}

// Only opening a volume gives it a new top above a frozen one, so it must not count as open already.
Status CloseFrozenVolumes(store::Store& store, const std::set<std::string>& frozen,
                          store::BulkWriter& writer) {
  ASSIGN_OR_RETURN(auto volumes, AllStored<v1::Volume>(store));
  for (Stored<v1::Volume>& volume : volumes) {
    records::Disk disk;
    if (!disk.ParseFromString(volume.record.private_part()) || !frozen.contains(disk.top())) continue;
    disk.clear_open_by();
    volume.record.set_private_part(disk.SerializeAsString());
    RETURN_IF_ERROR(writer.Add(volume.AsWrite()));
  }
  return OkStatus();
}

Status RedirectPools(store::Store& store, const Survey& survey, store::BulkWriter& writer) {
  ASSIGN_OR_RETURN(auto pools, AllStored<v1::Pool>(store));
  for (Stored<v1::Pool>& pool : pools) {
    const auto found = std::ranges::find(survey.pools, pool.resource.metadata().name(), &PoolSurvey::pool);
    if (found == survey.pools.end()) continue;
    pool.resource.mutable_status()->set_directory(found->folder);
    RETURN_IF_ERROR(writer.Add(pool.AsWrite()));
  }
  return OkStatus();
}

}  // namespace

bool Survey::has_later_things() const {
  return !later_pools.empty() || !later_guests.empty() ||
         std::ranges::any_of(pools, [](const PoolSurvey& pool) { return !pool.later.empty(); });
}

StatusOr<Survey> SurveyHost(core::Cloud& cloud, const Path& data_dir) {
  Survey survey;
  RETURN_IF_ERROR(SurveyPools(cloud, data_dir, survey));
  RETURN_IF_ERROR(SurveyGuests(cloud, data_dir, survey));
  return survey;
}

Status FitRecords(core::Cloud& cloud, const Survey& survey) {
  std::set<std::string> frozen;
  core::Reader reader(cloud, core::Caller::System());
  for (const PoolSurvey& pool : survey.pools) {
    ASSIGN_OR_RETURN(std::vector<Layer> layers, storage::LayersIn(reader, pool.pool));
    for (Layer& layer : layers) {
      const std::string file = Path(layer.id()).filename();
      if (pool.later.contains(file)) {
        layer.set_written(false);
      } else if (pool.bases.contains(file)) {
        layer.set_state(Layer::FROZEN);
        frozen.insert(layer.id());
      } else {
        continue;
      }
      RETURN_IF_ERROR(cloud.Commit(core::Caller::System(), [&](core::Transaction& txn) {
        storage::SaveLayer(txn, layer);
        return OkStatus();
      }));
    }
  }
  store::BulkWriter writer(cloud.store());
  RETURN_IF_ERROR(CloseFrozenVolumes(cloud.store(), frozen, writer));
  RETURN_IF_ERROR(RedirectPools(cloud.store(), survey, writer));
  return writer.Flush();
}

}  // namespace tutti::daemon
