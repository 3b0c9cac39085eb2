#pragma once

#include "api/http/handler.h"
#include "api/transport/method_table.h"
#include "cloud/storage/pool_gauge.h"
#include "cloud/storage/transfers.h"

namespace tutti::api {

// The services of pools, the catalogue, volumes, images and snapshots, except for their streams.
void AddStorageMethods(MethodTable& table, storage::PoolGauge gauge);

// UploadVolume, UploadImage and DownloadVolume.
void AddTransferMethods(MethodTable& table, storage::Transfers& transfers);

// What signed upload and download links lead to.
void AddTransferRoutes(http::Routes& routes, core::Cloud& cloud, storage::Transfers& transfers);

}  // namespace tutti::api
