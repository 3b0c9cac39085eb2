#pragma once

#include "base/files.h"
#include "store/store.h"

namespace tutti::store {

// The store of a single host, in one SQLite file, which is made (mode 0600) if it is missing. Only one
// process may have it open: watches are fed from memory.
StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const Path& path);

}  // namespace tutti::store
