#pragma once

#include <memory>

#include "cloud/core/cloud.h"
#include "cloud/storage/transfers.h"
#include "drivers/images/disks.h"

namespace tutti::live {

// Transfers::BeginUpload, for a caller that has made sure that there is no other upload to the resource.
// The upload keeps `turn` for as long as it lives.
StatusOr<std::unique_ptr<storage::Upload>> BeginLocalUpload(core::Cloud& cloud, images::Disks& disks,
                                                            const storage::Grant& grant, int64_t size_bytes,
                                                            std::shared_ptr<void> turn);

}  // namespace tutti::live
