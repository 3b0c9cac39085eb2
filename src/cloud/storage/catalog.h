// The catalogue. Only administrators edit it, so its URLs are fetched without the address guard.
#pragma once

#include "cloud/core/transaction.h"
#include "tutti/v1/catalog.pb.h"

namespace tutti::storage {

core::KindRules<v1::CatalogEntry> CatalogRules();

// NOT_FOUND lists the aliases that there are.
StatusOr<v1::CatalogEntry> FindInCatalog(core::Reader& reader, std::string_view alias);

// Adds each entry that Tutti ships, once in the life of a cloud: one that was removed stays removed.
Status SeedCatalog(core::Transaction& txn);

}  // namespace tutti::storage
