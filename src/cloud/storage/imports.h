// A file on its way from a URL or an upload into a volume or an image.
#pragma once

#include "cloud/storage/disk_state.h"

namespace tutti::storage {

// The most bytes that the file may have, so that a hopeless transfer ends early.
struct ImportLimit {
  int64_t bytes;
  std::string name;  // Ends the sentence "the image is larger than ...".
};

StatusOr<ImportLimit> LimitOfImport(core::Reader& reader, const DiskState& disk);

// FAILED_PRECONDITION with the reason if the disk will take no upload.
Status CheckAwaitsUpload(const DiskState& disk);

// Whether half the time that an upload may be silent for has passed.
StatusOr<bool> IsUploadDueForExtension(core::Reader& reader, const DiskState& disk);

// These act only while `layer_id` still is the file that the disk waits for, and are an error otherwise.

// Keeps an upload that is under way from counting as abandoned.
Status ExtendUpload(core::Transaction& txn, const core::Key& key, const std::string& layer_id);
Status FailUpload(core::Transaction& txn, const core::Key& key, const std::string& layer_id,
                  const Status& cause);
Status MarkArrived(core::Transaction& txn, const core::Key& key, const std::string& layer_id);
// Records what the gate found, and charges the size. A raw file is kept as it is; any other is to be copied.
Status Admit(core::Transaction& txn, const core::Key& key, const std::string& layer_id,
             const std::string& format, int64_t size_bytes);

}  // namespace tutti::storage
