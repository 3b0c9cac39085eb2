// What signed upload and download links lead to. The ticket in the path is the only credential.

#include "api/native/storage_methods.h"

namespace tutti::api {
namespace {

class UploadBody final : public http::BodySink {
 public:
  explicit UploadBody(std::unique_ptr<storage::Upload> upload) : upload_(std::move(upload)) {}

  Status Write(std::string_view piece) override { return upload_->Write(piece); }

  // 202 says that the file is safe, and still being converted.
  http::Response Finish() override {
    const StatusOr<bool> imported = upload_->Finish();
    if (!imported.ok()) return http::ErrorResponse(imported.status());
    return {.status = *imported ? 200 : 202};
  }

 private:
  std::unique_ptr<storage::Upload> upload_;
};

class DownloadBody final : public http::BodySource {
 public:
  explicit DownloadBody(std::unique_ptr<storage::Download> download) : download_(std::move(download)) {}

  uint64_t size() const override { return download_->size(); }
  Status ReadAt(uint64_t offset, std::span<char> buffer) override {
    return download_->ReadAt(static_cast<int64_t>(offset), buffer);
  }

 private:
  std::unique_ptr<storage::Download> download_;
};

StatusOr<storage::Grant> GrantIn(core::Cloud& cloud, const http::Request& request, std::string_view prefix) {
  return storage::GrantOfTicket(cloud, prefix, request.path.substr(prefix.size()));
}

}  // namespace

void AddTransferRoutes(http::Routes& routes, core::Cloud& cloud, storage::Transfers& transfers) {
  routes.Add("PUT", storage::kUploadPath, [&](const http::Request& request) -> StatusOr<http::Reply> {
    ASSIGN_OR_RETURN(const storage::Grant grant, GrantIn(cloud, request, storage::kUploadPath));
    if (request.Header("content-type").starts_with("multipart/") ||
        !request.Header("content-range").empty()) {
      return InvalidArgument(
          "send the whole file as the body, as `curl -T FILE URL` does, not a form or a range");
    }
    ASSIGN_OR_RETURN(auto upload,
                     transfers.BeginUpload(grant, static_cast<int64_t>(request.content_length.value_or(0))));
    return http::Upload{std::make_unique<UploadBody>(std::move(upload))};
  });
  routes.Add("GET", storage::kDownloadPath, [&](const http::Request& request) -> StatusOr<http::Reply> {
    ASSIGN_OR_RETURN(const storage::Grant grant, GrantIn(cloud, request, storage::kDownloadPath));
    ASSIGN_OR_RETURN(auto download, transfers.BeginDownload(grant, 5s));
    http::Fields headers = {
        {"Content-Type", "application/octet-stream"},
        {"Content-Disposition", fmt::format("attachment; filename=\"{}.img\"", grant.key.name)},
        {"ETag", fmt::format("\"{}\"", download->version())}};
    return http::Download{std::move(headers), std::make_unique<DownloadBody>(std::move(download))};
  });
}

}  // namespace tutti::api
