#include "cloud/storage/layers.h"

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/core/cloud.h"
#include "cloud/storage/pools.h"
#include "cloud/storage/reach.h"

namespace tutti::storage {
namespace {

constexpr std::string_view kGarbagePrefix = "storage/garbage/";

std::string LayerKey(const std::string& id) { return "storage/layer/" + id; }
std::string HoldPrefix(const std::string& id) { return "storage/hold/" + id + "/"; }
std::string GarbageKey(const std::string& id) { return std::string(kGarbagePrefix) + id; }

bool IsLocalHere(core::Reader& reader, const v1::Pool& pool) {
  return !IsShared(pool) && pool.status().host() == reader.cloud().host_name();
}

Status MarkLeft(core::Transaction& txn, const std::string& id, const v1::Pool& pool) {
  txn.Put(GarbageKey(id), std::to_string(txn.now().time_since_epoch() / 1s));
  // A shared pool's reconciler comes by itself, which spares the many volumes that a change would wake.
  if (IsShared(pool)) return OkStatus();
  return EditPoolRecord(txn, PoolOf(id), [](records::PoolRecord& record) {
    record.set_garbage_notices(record.garbage_notices() + 1);
  });
}

Status Discard(core::Transaction& txn, const Layer& layer) {
  if (!layer.replica_of().empty()) {
    ASSIGN_OR_RETURN(const std::optional<std::string> offered, txn.Read(ReplicaKey(layer.replica_of())));
    if (offered == layer.id()) txn.Erase(ReplicaKey(layer.replica_of()));
  }
  ASSIGN_OR_RETURN(const v1::Pool pool, LoadPool(txn, PoolOf(layer.id())));
  if (!IsLocalHere(txn, pool)) return MarkLeft(txn, layer.id(), pool);
  txn.Put(GarbageKey(layer.id()), "");
  return OkStatus();
}

// Every change to a layer's holders writes its record again, so that two such changes conflict.
Status SetHold(core::Transaction& txn, const std::string& id, const std::string& holder, bool held) {
  ASSIGN_OR_RETURN(const Layer layer, LoadLayer(txn, id));
  SaveLayer(txn, layer);
  if (held) {
    txn.Put(HoldPrefix(id) + holder, "");
    return OkStatus();
  }
  txn.Erase(HoldPrefix(id) + holder);
  ASSIGN_OR_RETURN(const auto remaining, txn.ScanPrefix(HoldPrefix(id), 1));
  return remaining.empty() ? Discard(txn, layer) : OkStatus();
}

// Makes a volume or an image change, if there is one, which wakes all who wait for one of its layers.
Status CountLayerChange(core::Transaction& txn, const std::optional<core::Key>& key) {
  if (!key || key->kind == core::OptionsOf(v1::Snapshot::descriptor()).kind()) return OkStatus();
  ASSIGN_OR_RETURN(const auto volume, txn.Load(*key));
  if (!volume) return OkStatus();
  const auto count_change = [](core::Resource& resource) {
    auto record = resource.private_part.As<records::Disk>();
    record.set_layer_changes(record.layer_changes() + 1);
    resource.private_part.Set(record);
    return OkStatus();
  };
  return txn.AmendAny(*key, count_change).status();
}

// The snapshot has been taken, or never will be.
Status UnblockImage(core::Transaction& txn, Layer& snapshot) {
  ASSIGN_OR_RETURN(Layer image, LoadLayer(txn, snapshot.basis()));
  auto& pending = *image.mutable_pending_snapshots();
  pending.erase(std::remove(pending.begin(), pending.end(), snapshot.id()), pending.end());
  SaveLayer(txn, image);
  RETURN_IF_ERROR(CountLayerChange(txn, core::Key::FromPath(snapshot.blocked_volume())));
  snapshot.clear_blocked_volume();
  return OkStatus();
}

}  // namespace

std::string PoolOf(const std::string& layer_id) { return layer_id.substr(0, layer_id.find('/')); }

StatusOr<Layer> LoadLayer(core::Reader& reader, const std::string& id) {
  ASSIGN_OR_RETURN(std::optional<Layer> layer, reader.ReadMessage<Layer>(LayerKey(id)));
  if (!layer) return Aborted("the layer {} is gone", id);
  return *std::move(layer);
}

void SaveLayer(core::Transaction& txn, const Layer& layer) { txn.Put(LayerKey(layer.id()), layer); }

StatusOr<std::vector<Layer>> LayersIn(core::Reader& reader, const std::string& pool, size_t limit) {
  return reader.ScanMessages<Layer>(LayerKey(pool + "/"), limit);
}

StatusOr<std::string> PlanLayer(core::Transaction& txn, const std::string& pool, Layer layer) {
  ASSIGN_OR_RETURN(const v1::Pool found, LoadPool(txn, pool));
  const bool is_qcow2 = layer.recipe() == Layer::OVERLAY && !IsCeph(found);
  const char* extension = is_qcow2 ? "qcow2" : "img";
  if (IsCeph(found)) extension = layer.recipe() == Layer::SNAPSHOT ? "snap" : "rbd";
  layer.set_id(fmt::format("{}/{}.{}", pool, HexEncode(RandomBytes(12)), extension));
  if (layer.recipe() != Layer::RECEIVED) layer.set_format(is_qcow2 ? "qcow2" : "raw");
  SaveLayer(txn, layer);
  RETURN_IF_ERROR(ReplaceHolds(txn, layer.id(), {}, {layer.basis()}));
  return layer.id();
}

StatusOr<std::string> PlanCopy(core::Transaction& txn, const std::string& basis, const std::string& pool,
                               int64_t size_bytes, const std::string& blocked_volume) {
  Layer copy;
  copy.set_recipe(Layer::COPY);
  copy.set_basis(basis);
  copy.set_size_bytes(size_bytes);
  copy.set_blocked_volume(blocked_volume);
  return PlanLayer(txn, pool, copy);
}

StatusOr<std::string> PlanSnapshot(core::Transaction& txn, const std::string& image, int64_t size_bytes,
                                   const std::string& blocked_volume) {
  Layer snapshot;
  snapshot.set_recipe(Layer::SNAPSHOT);
  snapshot.set_state(Layer::FROZEN);
  snapshot.set_basis(image);
  snapshot.set_size_bytes(size_bytes);
  snapshot.set_blocked_volume(blocked_volume);
  ASSIGN_OR_RETURN(const std::string id, PlanLayer(txn, PoolOf(image), snapshot));
  ASSIGN_OR_RETURN(Layer taken_of, LoadLayer(txn, image));
  taken_of.add_pending_snapshots(id);
  SaveLayer(txn, taken_of);
  return id;
}

StatusOr<std::string> ReplanIfUnwritten(core::Transaction& txn, const std::string& id) {
  if (id.empty()) return id;
  ASSIGN_OR_RETURN(const Layer layer, LoadLayer(txn, id));
  // Ceph takes a snapshot of one name only once.
  if (layer.written() || layer.recipe() == Layer::SNAPSHOT) return id;
  return PlanLayer(txn, PoolOf(id), layer);
}

Status ReplaceHolds(core::Transaction& txn, const std::string& holder, const std::set<std::string>& before,
                    const std::set<std::string>& after) {
  for (const std::string& id : after) {
    if (!id.empty() && !before.contains(id)) RETURN_IF_ERROR(SetHold(txn, id, holder, true));
  }
  for (const std::string& id : before) {
    if (!id.empty() && !after.contains(id)) RETURN_IF_ERROR(SetHold(txn, id, holder, false));
  }
  return OkStatus();
}

StatusOr<bool> IsHeldBy(core::Reader& reader, const std::string& id, const std::string& holder) {
  ASSIGN_OR_RETURN(const std::optional<std::string> hold, reader.Read(HoldPrefix(id) + holder));
  return hold.has_value();
}

StatusOr<bool> HasSeveralHolders(core::Reader& reader, const std::string& id) {
  ASSIGN_OR_RETURN(const auto holders, reader.ScanPrefix(HoldPrefix(id), 2));
  return holders.size() > 1;
}

StatusOr<std::vector<Layer>> ChainOf(core::Reader& reader, const std::string& id) {
  std::vector<Layer> chain;
  for (std::string below = id; !below.empty();) {
    ASSIGN_OR_RETURN(const Layer layer, LoadLayer(reader, below));
    below = layer.recipe() == Layer::OVERLAY ? layer.basis() : "";
    chain.push_back(layer);
  }
  return chain;
}

StatusOr<std::vector<LayerFile>> FilesOf(core::Reader& reader, const std::string& id) {
  ASSIGN_OR_RETURN(const std::vector<Layer> chain, ChainOf(reader, id));
  std::vector<LayerFile> files;
  for (const Layer& layer : chain) {
    ASSIGN_OR_RETURN(std::string path, PathOf(reader, layer.id()));
    files.push_back({std::move(path), layer.format()});
  }
  return files;
}

StatusOr<std::string> PathOf(core::Reader& reader, const std::string& id) {
  ASSIGN_OR_RETURN(const v1::Pool pool, LoadPool(reader, PoolOf(id)));
  if (pool.status().directory().empty()) return Unavailable("pool {} is not ready", PoolOf(id));
  return pool.status().directory() + id.substr(id.find('/'));
}

Status SetLayerState(core::Transaction& txn, const std::string& id, Layer::State state) {
  ASSIGN_OR_RETURN(Layer layer, LoadLayer(txn, id));
  if (layer.state() == state) return OkStatus();
  layer.set_state(state);
  SaveLayer(txn, layer);
  return OkStatus();
}

Status MarkWritten(core::Transaction& txn, const std::string& id, const core::Key& holder) {
  RETURN_IF_ERROR(CountLayerChange(txn, holder));
  ASSIGN_OR_RETURN(Layer layer, LoadLayer(txn, id));
  layer.set_written(true);
  layer.clear_writer();
  if (layer.recipe() == Layer::COPY) return ReleaseBasis(txn, layer);
  if (layer.recipe() == Layer::SNAPSHOT) RETURN_IF_ERROR(UnblockImage(txn, layer));
  SaveLayer(txn, layer);
  return OkStatus();
}

Status ReleaseBasis(core::Transaction& txn, Layer layer) {
  RETURN_IF_ERROR(ReplaceHolds(txn, layer.id(), {layer.basis()}, {}));
  RETURN_IF_ERROR(CountLayerChange(txn, core::Key::FromPath(layer.blocked_volume())));
  layer.clear_basis();
  layer.clear_blocked_volume();
  SaveLayer(txn, layer);
  return OkStatus();
}

StatusOr<std::vector<Garbage>> GarbageIn(core::Reader& reader, const std::string& pool) {
  ASSIGN_OR_RETURN(const auto entries, reader.ScanPrefix(GarbageKey(pool.empty() ? "" : pool + "/")));
  std::vector<Garbage> garbage;
  for (const store::Entry& entry : entries) {
    garbage.push_back({.id = entry.key.substr(kGarbagePrefix.size())});
    if (const auto seconds = ParseInt(entry.value)) garbage.back().left_since = Time(*seconds * 1s);
  }
  return garbage;
}

StatusOr<std::vector<std::string>> GarbageLayers(core::Reader& reader) {
  ASSIGN_OR_RETURN(const std::vector<Garbage> garbage, GarbageIn(reader));
  std::vector<std::string> ids;
  for (const Garbage& layer : garbage) {
    // Another host may have removed the layer, and then its pool, since the scan.
    ASSIGN_OR_RETURN(const std::optional<v1::Pool> pool, reader.Find<v1::Pool>("", PoolOf(layer.id)));
    if (pool && IsLocalHere(reader, *pool)) ids.push_back(layer.id);
  }
  return ids;
}

Status LeaveToPool(core::Transaction& txn, const std::string& id) {
  ASSIGN_OR_RETURN(const std::optional<std::string> listed, txn.Read(GarbageKey(id)));
  if (!listed || !listed->empty()) return OkStatus();
  ASSIGN_OR_RETURN(const v1::Pool pool, LoadPool(txn, PoolOf(id)));
  return MarkLeft(txn, id, pool);
}

Status DropLayer(core::Transaction& txn, const std::string& id) {
  ASSIGN_OR_RETURN(std::optional<Layer> layer, txn.ReadMessage<Layer>(LayerKey(id)));
  if (!layer) return OkStatus();  // Another reconciler was faster.
  if (layer->recipe() == Layer::SNAPSHOT && !layer->written()) RETURN_IF_ERROR(UnblockImage(txn, *layer));
  RETURN_IF_ERROR(ReleaseBasis(txn, *layer));
  txn.Erase(LayerKey(id));
  txn.Erase(GarbageKey(id));
  return OkStatus();
}

}  // namespace tutti::storage
