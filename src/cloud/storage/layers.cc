#include "cloud/storage/layers.h"

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/core/cloud.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::storage {
namespace {

constexpr std::string_view kGarbagePrefix = "storage/garbage/";

std::string LayerKey(const std::string& id) { return "storage/layer/" + id; }
std::string HoldPrefix(const std::string& id) { return "storage/hold/" + id + "/"; }
std::string GarbageKey(const std::string& id) { return std::string(kGarbagePrefix) + id; }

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
  if (remaining.empty()) txn.Put(GarbageKey(id), "");
  return OkStatus();
}

StatusOr<v1::Pool> PoolHolding(core::Reader& reader, const std::string& id) {
  return reader.AsSystem([&] { return reader.Get<v1::Pool>("", PoolOf(id)); });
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

}  // namespace

std::string PoolOf(const std::string& layer_id) { return layer_id.substr(0, layer_id.find('/')); }

StatusOr<Layer> LoadLayer(core::Reader& reader, const std::string& id) {
  ASSIGN_OR_RETURN(std::optional<Layer> layer, reader.ReadMessage<Layer>(LayerKey(id)));
  if (!layer) return Aborted("the layer {} is gone", id);
  return *std::move(layer);
}

void SaveLayer(core::Transaction& txn, const Layer& layer) { txn.Put(LayerKey(layer.id()), layer); }

StatusOr<std::vector<Layer>> LayersIn(core::Reader& reader, const std::string& pool, size_t limit) {
  ASSIGN_OR_RETURN(const auto entries, reader.ScanPrefix(LayerKey(pool + "/"), limit));
  std::vector<Layer> layers;
  for (const store::Entry& entry : entries) {
    if (!layers.emplace_back().ParseFromString(entry.value)) return DataLoss("{} is unreadable", entry.key);
  }
  return layers;
}

StatusOr<std::string> PlanLayer(core::Transaction& txn, const std::string& pool, Layer layer) {
  const bool is_overlay = layer.recipe() == Layer::OVERLAY;
  layer.set_id(fmt::format("{}/{}.{}", pool, HexEncode(RandomBytes(12)), is_overlay ? "qcow2" : "img"));
  if (layer.recipe() != Layer::RECEIVED) layer.set_format(is_overlay ? "qcow2" : "raw");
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
  ASSIGN_OR_RETURN(const v1::Pool pool, PoolHolding(reader, id));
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
  if (layer.recipe() == Layer::COPY) return ReleaseBasis(txn, layer);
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

StatusOr<std::vector<std::string>> GarbageLayers(core::Reader& reader) {
  ASSIGN_OR_RETURN(const auto entries, reader.ScanPrefix(kGarbagePrefix));
  std::vector<std::string> ids;
  for (const store::Entry& entry : entries) {
    std::string id = entry.key.substr(kGarbagePrefix.size());
    ASSIGN_OR_RETURN(const v1::Pool pool, PoolHolding(reader, id));
    if (pool.status().host() == reader.cloud().host_name()) ids.push_back(std::move(id));
  }
  return ids;
}

Status DropLayer(core::Transaction& txn, const std::string& id) {
  ASSIGN_OR_RETURN(const std::optional<Layer> layer, txn.ReadMessage<Layer>(LayerKey(id)));
  if (!layer) return OkStatus();  // Another reconciler was faster.
  RETURN_IF_ERROR(ReleaseBasis(txn, *layer));
  txn.Erase(LayerKey(id));
  txn.Erase(GarbageKey(id));
  return OkStatus();
}

}  // namespace tutti::storage
