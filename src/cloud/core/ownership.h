#pragma once

#include "cloud/core/transaction.h"

namespace tutti::core {

// Makes a resource outlive its owner. For an editor. One that is being deleted already goes all the same.
Status Disown(Transaction& txn, const Key& key);

}  // namespace tutti::core
