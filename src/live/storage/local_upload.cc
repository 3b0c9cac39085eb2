#include "live/storage/local_upload.h"

#include "cloud/storage/imports.h"
#include "live/storage/await.h"

namespace tutti::live {
namespace {

// How long a thread is held for a reconciler's work. A conversion that takes longer goes on without it.
constexpr Duration kUploadPatience = 15s;

class LocalUpload final : public storage::Upload {
 public:
  LocalUpload(core::Cloud& cloud, storage::Grant grant, int64_t size_bytes, std::shared_ptr<void> turn)
      : cloud_(cloud), grant_(std::move(grant)), announced_(size_bytes), turn_(std::move(turn)) {}

  ~LocalUpload() override {
    if (sink_) Fail(CutError()).IgnoreError();
  }

  Status Begin(images::Disks& disks) {
    ASSIGN_OR_RETURN(const bool prepared,
                     Await([&](const storage::DiskState& disk) { return HasFile(disk); }));
    if (!prepared) return Unavailable("{} is not ready for its upload yet; try again", grant_.key.ToString());
    core::Reader reader(cloud_, core::Caller::System());
    ASSIGN_OR_RETURN(const storage::DiskState disk, storage::LoadDisk(reader, grant_.key, grant_.uid));
    ASSIGN_OR_RETURN(const storage::ImportLimit limit, storage::LimitOfImport(reader, disk));
    if (announced_ > limit.bytes) return Fail(OutOfRange("the image is larger than {}", limit.name));
    ASSIGN_OR_RETURN(const std::string path, storage::PathOf(reader, layer_id_));
    ASSIGN_OR_RETURN(sink_, disks.Receive(path, {disk.record.import().checksum(), limit.bytes, limit.name}));
    return OkStatus();
  }

  Status Write(std::string_view piece) override {
    if (!sink_) return FailedPrecondition("the upload has ended");
    received_ += std::ssize(piece);
    Status result = sink_->Write(piece);
    if (result.ok()) result = KeepAlive();
    return result.ok() ? result : Fail(result);
  }

  StatusOr<bool> Finish() override {
    if (!sink_) return FailedPrecondition("the upload has ended");
    if (announced_ != 0 && received_ != announced_) return Fail(CutError());
    if (const Status stored = sink_->Finish(); !stored.ok()) return Fail(stored);
    Close();
    RETURN_IF_ERROR(
        Commit([&](core::Transaction& txn) { return storage::MarkArrived(txn, grant_.key, layer_id_); }));
    return Await([](const storage::DiskState& disk) -> StatusOr<bool> {
      RETURN_IF_ERROR(storage::CheckWillHaveContents(disk));
      return disk.has_contents() && disk.ready;
    });
  }

 private:
  Status Commit(const core::Rule& rule) { return cloud_.Commit(core::Caller::System(), rule); }

  StatusOr<bool> Await(const std::function<StatusOr<bool>(const storage::DiskState&)>& condition) {
    return AwaitResource(cloud_, grant_.key, kUploadPatience, [&]() -> StatusOr<bool> {
      core::Reader reader(cloud_, core::Caller::System());
      ASSIGN_OR_RETURN(const storage::DiskState disk, storage::LoadDisk(reader, grant_.key, grant_.uid));
      return condition(disk);
    });
  }

  // The reconciler makes the file, so that nothing here can race with its removal.
  StatusOr<bool> HasFile(const storage::DiskState& disk) {
    RETURN_IF_ERROR(storage::CheckAwaitsUpload(disk));
    layer_id_ = disk.record.next();
    if (layer_id_.empty()) return false;
    core::Reader reader(cloud_, core::Caller::System());
    ASSIGN_OR_RETURN(const storage::Layer layer, storage::LoadLayer(reader, layer_id_));
    return layer.written();
  }

  // This is also where a cancellation or a deletion is noticed.
  Status KeepAlive() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_report_) return OkStatus();
    next_report_ = now + 250ms;
    cloud_.changes().SetProgress(grant_.key, "uploading", received_, announced_);
    core::Reader reader(cloud_, core::Caller::System());
    ASSIGN_OR_RETURN(const storage::DiskState disk, storage::LoadDisk(reader, grant_.key, grant_.uid));
    ASSIGN_OR_RETURN(const bool due, storage::IsUploadDueForExtension(reader, disk));
    if (!due && disk.record.next() == layer_id_) return OkStatus();
    return Commit([&](core::Transaction& txn) { return storage::ExtendUpload(txn, grant_.key, layer_id_); });
  }

  Status CutError() const {
    return InvalidArgument(
        "the upload was cut after {} bytes{}; delete it, create it again and send the file", received_,
        announced_ == 0 ? "" : fmt::format(" of the {} announced", announced_));
  }

  void Close() {
    sink_.reset();
    cloud_.changes().ClearProgress(grant_.key);
  }

  Status Fail(const Status& cause) {
    Close();
    // That fails only if the resource has stopped waiting already, or the daemon is stopping.
    Commit([&](core::Transaction& txn) {
      return storage::FailUpload(txn, grant_.key, layer_id_, cause);
    }).IgnoreError();
    return cause;
  }

  core::Cloud& cloud_;
  const storage::Grant grant_;
  const int64_t announced_;
  const std::shared_ptr<void> turn_;
  std::string layer_id_;
  std::unique_ptr<images::ImageSink> sink_;  // Null once the upload has ended, well or not.
  int64_t received_ = 0;
  std::chrono::steady_clock::time_point next_report_;
};

}  // namespace

StatusOr<std::unique_ptr<storage::Upload>> BeginLocalUpload(core::Cloud& cloud, images::Disks& disks,
                                                            const storage::Grant& grant, int64_t size_bytes,
                                                            std::shared_ptr<void> turn) {
  auto upload = std::make_unique<LocalUpload>(cloud, grant, size_bytes, std::move(turn));
  RETURN_IF_ERROR(upload->Begin(disks));
  return upload;
}

}  // namespace tutti::live
