// Moving a disk's bytes in and out: the permission to do so, as a caller's right or a signed link, and the
// interface behind which the host does it.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "cloud/core/reader.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::storage {

// A link is the cloud's address, one of these, and a ticket.
inline constexpr char kUploadPath[] = "/transfers/upload/";
inline constexpr char kDownloadPath[] = "/transfers/download/";

// The permission for one transfer, of one volume or image and no later one of its name.
struct Grant {
  core::Key key;
  std::string uid;
  // Tells one download from another: all requests with the same grant get the same contents.
  int64_t id = 0;
  Time expiry;
};

// For an editor of the resource's project.
StatusOr<Grant> GrantToCaller(core::Reader& reader, const core::Key& key);
// `path` is kUploadPath or kDownloadPath.
StatusOr<Grant> GrantOfTicket(core::Cloud& cloud, std::string_view path, std::string_view ticket);

// The links that can be used on a volume or an image now. It changes nothing. A link is blank if it does not
// apply, if the caller may only view the resource, or if the cloud has no HTTP listener.
StatusOr<v1::TransferLinks> LinksOf(core::Reader& reader, const core::Key& key);

// One that is destroyed before Finish has been cut, and fails its resource. So does any error.
class Upload {
 public:
  virtual ~Upload() = default;
  virtual Status Write(std::string_view piece) = 0;
  // Waits some time for the import that follows. False if that is still going on.
  virtual StatusOr<bool> Finish() = 0;
};

// A volume at one instant, as a raw image.
class Download {
 public:
  virtual ~Download() = default;
  virtual int64_t size() const = 0;
  // The same for the same contents.
  virtual const std::string& version() const = 0;
  virtual Status ReadAt(int64_t offset, std::span<char> buffer) = 0;
  // The first offset at or after this one that may hold something other than zeros, or size().
  virtual StatusOr<int64_t> NextData(int64_t offset) = 0;
};

// Thread-safe. Its methods block, as do those of what it returns, and so do their destructors.
class Transfers {
 public:
  virtual ~Transfers() = default;
  // `size_bytes` is that of the file, or zero if it is not known.
  virtual StatusOr<std::unique_ptr<Upload>> BeginUpload(const Grant& grant, int64_t size_bytes) = 0;
  // UNAVAILABLE if the volume could not be captured within `patience`; ask again with the same grant.
  virtual StatusOr<std::unique_ptr<Download>> BeginDownload(const Grant& grant, Duration patience) = 0;
  // The grant will not be used again, so its contents need not be kept.
  virtual void EndDownloads(const Grant& grant) = 0;
};

}  // namespace tutti::storage
