#include "cli/commands/file_image.h"

#include "cli/client/waiting.h"

namespace tutti::cli {
namespace {

constexpr int kMostImportAttempts = 5;
constexpr size_t kChecksumDigitsInName = 16;

}  // namespace

StatusOr<FileImage> FileImage::Of(Session& session, const std::string& project, const std::string& path) {
  ASSIGN_OR_RETURN(DiskFile file, DiskFile::Open(path));
  ASSIGN_OR_RETURN(const std::string checksum, file.Checksum(session));
  FileImage image(session, std::move(file));
  v1::Metadata& metadata = *image.wanted_.mutable_metadata();
  metadata.set_project(project);
  metadata.set_name("file-" + checksum.substr(checksum.find(':') + 1, kChecksumDigitsInName));
  metadata.set_display_name(Abbreviate(Path(path).filename().native(), 60));
  v1::DiskSource& source = *image.wanted_.mutable_spec()->mutable_source();
  source.set_upload(true);
  source.set_checksum(checksum);
  return image;
}

bool FileImage::IsReady() const {
  const StatusOr<v1::Image> image = Find();
  return image.ok() && image->status().phase() == v1::READY;
}

Status FileImage::Import() {
  Status status = TryImport();
  for (int attempt = 1; status.code() == StatusCode::kAborted && attempt < kMostImportAttempts; ++attempt) {
    status = TryImport();
  }
  return Annotate(status, "importing " + file_.path());
}

void FileImage::Undo() {
  if (created_) Discard(session_, *created_);
}

StatusOr<v1::Image> FileImage::Find() const {
  ASSIGN_OR_RETURN(v1::Image image, session_.client().Call<v1::Image>("GetImage", RequestFor(wanted_)));
  if (image.spec().source().checksum() == wanted_.spec().source().checksum()) return image;
  return FailedPrecondition("image {} was made from another file; delete it", name());
}

StatusOr<v1::Image> FileImage::FindOrCreate() {
  StatusOr<v1::Image> image = Find();
  if (image.status().code() != StatusCode::kNotFound) return image;
  v1::CreateImageRequest request;
  *request.mutable_image() = wanted_;
  image = session_.client().Call<v1::Image>("CreateImage", request);
  if (image.ok()) created_ = *image;
  if (image.status().code() != StatusCode::kAlreadyExists) return image;
  image = Find();
  return image.status().code() == StatusCode::kNotFound ? Aborted("another launch deleted image {}", name())
                                                        : image;
}

// ABORTED means that another launch was in the way, and that the next try may succeed.
Status FileImage::TryImport() {
  created_.reset();
  ASSIGN_OR_RETURN(const v1::Image image, FindOrCreate());
  const StatusOr<MessagePtr> settled = UploadOrWait(image);
  if (settled.status().code() == StatusCode::kNotFound) return Aborted("{}", MessageOf(settled.status()));
  if (settled.ok() && FailureOf(**settled).ok()) return OkStatus();
  if (settled.ok() || created_) Discard(session_, image);
  if (!settled.ok()) return settled.status();
  // Only a failure of an image that we made is known to be the file's fault, not that of a launch that was
  // cut.
  const std::string reason = Standing(**settled).reason;
  return created_ ? InvalidArgument("{}", reason) : Aborted("{}", reason);
}

// Everybody offers the file, as the launch that made the image may have died. The daemon takes the first.
StatusOr<MessagePtr> FileImage::UploadOrWait(const v1::Image& image) {
  if (image.status().phase() == v1::CREATING) {
    StatusOr<MessagePtr> uploaded = file_.Upload(session_, image);
    if (uploaded.status().code() != StatusCode::kFailedPrecondition) return uploaded;
  }
  ProgressLine progress = session_.Progress();
  return AwaitSettled(session_.client(), image, progress);
}

}  // namespace tutti::cli
