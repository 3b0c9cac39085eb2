// The rules of images: disks that never change, and that other projects may be allowed to clone.
#pragma once

#include "cloud/core/transaction.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::storage {

core::KindRules<v1::Image> ImageRules();

// The value for DiskSource.image that `text` means. A name is the project's own image, or else a shared one.
// For a URL or an alias of the catalogue the project gets an image, once; one that failed is fetched again.
// Call it with the caller's own rights, which decide whether the address guard applies.
StatusOr<std::string> FindOrCreateImage(core::Transaction& txn, const std::string& project,
                                        const std::string& text);

}  // namespace tutti::storage
