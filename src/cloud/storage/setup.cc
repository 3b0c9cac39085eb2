#include "cloud/storage/setup.h"

#include "cloud/storage/catalog.h"
#include "cloud/storage/images.h"
#include "cloud/storage/pools.h"
#include "cloud/storage/snapshots.h"
#include "cloud/storage/volumes.h"
#include "tutti/records/storage.pb.h"

namespace tutti::storage {
namespace {

constexpr char kSettingsKey[] = "storage/settings";

}  // namespace

void RegisterKinds(core::Registry& kinds) {
  kinds.Add(PoolRules());
  kinds.Add(CatalogRules());
  kinds.Add(VolumeRules());
  kinds.Add(ImageRules());
  kinds.Add(SnapshotRules());
}

Status SetUp(core::Transaction& txn, const Settings& settings) {
  records::StorageSettings stored;
  stored.set_max_image_bytes(settings.max_image_bytes);
  stored.set_transfer_window_seconds(settings.transfer_window / 1s);
  txn.Put(kSettingsKey, stored);

  ASSIGN_OR_RETURN(const auto existing, txn.Find<v1::Pool>("", kDefaultPool));
  if (!existing) {
    v1::Pool pool;
    pool.mutable_metadata()->set_name(kDefaultPool);
    RETURN_IF_ERROR(txn.Create(pool));
  }
  return SeedCatalog(txn);
}

StatusOr<Settings> LoadSettings(core::Reader& reader) {
  ASSIGN_OR_RETURN(const auto stored, reader.ReadMessage<records::StorageSettings>(kSettingsKey));
  if (!stored) return Settings{};
  return Settings{stored->max_image_bytes(), stored->transfer_window_seconds() * 1s};
}

}  // namespace tutti::storage
