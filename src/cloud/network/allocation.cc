#include "cloud/network/allocation.h"

#include "base/strings.h"

namespace tutti::network {

StatusOr<std::optional<int64_t>> NextFreePlace(core::Transaction& txn, const std::string& cursor,
                                               int64_t count,
                                               const std::function<StatusOr<bool>(int64_t)>& is_free) {
  ASSIGN_OR_RETURN(const std::optional<std::string> stored, txn.Read(cursor));
  const int64_t start = ParseInt(stored.value_or("")).value_or(0);
  for (int64_t tried = 0; tried < count; ++tried) {
    const int64_t place = (start + tried) % count;
    ASSIGN_OR_RETURN(const bool free, is_free(place));
    if (!free) continue;
    txn.Put(cursor, std::to_string(place + 1));
    return std::optional(place);
  }
  return std::optional<int64_t>();
}

StatusOr<bool> IsUnclaimed(core::Reader& reader, std::string_view index, std::string_view value) {
  ASSIGN_OR_RETURN(const std::optional<core::Key> holder, reader.FindClaim(index, value));
  return !holder.has_value();
}

}  // namespace tutti::network
