// What a project uses and may use. Use is the sum of its resources' footprints, kept under one key that
// changes in the same transaction as they do.
#pragma once

#include "cloud/core/transaction.h"

namespace tutti::core {

// Use against limit, for a caller who may see the project.
StatusOr<v1::Quota> GetQuota(Reader& reader, std::string_view project);

// How much more of `name` the project may use; nothing if it is unlimited. Unchecked.
StatusOr<std::optional<int64_t>> RemainingQuota(Reader& reader, std::string_view project,
                                                std::string_view name);

// Every name that a quota may have.
std::vector<std::string> QuotaNames(const Registry& kinds);
Status CheckQuotaNames(const Registry& kinds, const Footprint& quota);

// For the engine: replaces one resource's footprint by another. Only growth can be refused.
using Amounts = google::protobuf::Map<std::string, int64_t>;
Status Charge(Transaction& txn, std::string_view project, const Amounts& before, const Amounts& after);

}  // namespace tutti::core
