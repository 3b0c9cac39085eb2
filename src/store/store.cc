#include "store/store.h"

#include <set>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::store {

Range Range::Prefix(std::string_view prefix) {
  Range range{.begin = std::string(prefix), .end = std::string(prefix)};
  while (range.end.ends_with('\xFF')) range.end.pop_back();
  if (range.end.empty()) {
    range.end.assign(prefix.size() + 8, '\xFF');
  } else {
    ++range.end.back();
  }
  return range;
}

size_t SizeOf(const Txn& txn) {
  size_t bytes = 0;
  for (const Comparison& comparison : txn.comparisons) bytes += comparison.key.size();
  for (const Write& write : txn.writes) bytes += write.key.size() + (write.value ? write.value->size() : 0);
  return bytes;
}

Status CheckLimits(const Txn& txn) {
  if (const size_t count = std::max(txn.comparisons.size(), txn.writes.size()); count > kMostOperations) {
    return InvalidArgument(
        "the request touches {} records at once, and the limit is {}; do it in smaller steps", count,
        kMostOperations);
  }
  if (const size_t bytes = SizeOf(txn); bytes > kMostTransactionBytes) {
    return InvalidArgument("the request would store {} at once, and the limit is {}",
                           FormatSize(static_cast<int64_t>(bytes)), FormatSize(kMostTransactionBytes));
  }
  std::set<std::string_view> written;
  for (const Write& write : txn.writes) {
    if (write.key.empty()) return InvalidArgument("a key may not be empty");
    if (!written.insert(write.key).second)
      return InvalidArgument("the key {} is written twice", Quote(write.key));
  }
  return OkStatus();
}

}  // namespace tutti::store
