#pragma once

#include <memory>

#include "cloud/core/cloud.h"
#include "cloud/storage/transfers.h"
#include "drivers/images/disks.h"

namespace tutti::live {

// Transfers of disks whose files are on this host. Bytes go straight between the client and a layer's file.
std::unique_ptr<storage::Transfers> MakeLocalTransfers(core::Cloud& cloud, images::Disks& disks);

}  // namespace tutti::live
