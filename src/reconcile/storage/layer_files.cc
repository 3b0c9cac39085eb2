#include "reconcile/storage/layer_files.h"

namespace tutti::reconcile {
namespace {

using storage::Layer;

StatusOr<images::Chain> BasisOf(core::Reader& reader, const Layer& layer) {
  ASSIGN_OR_RETURN(const std::vector<storage::LayerFile> files, storage::FilesOf(reader, layer.basis()));
  images::Chain chain;
  for (const storage::LayerFile& file : files) chain.push_back({file.path, file.format});
  return chain;
}

StatusOr<bool> MakeFile(Pass& pass, images::Disks& disks, const Layer& layer) {
  ASSIGN_OR_RETURN(const std::string path, storage::PathOf(pass.reader(), layer.id()));
  ASSIGN_OR_RETURN(const images::Chain basis, BasisOf(pass.reader(), layer));
  const int64_t size = layer.size_bytes();
  if (layer.recipe() == Layer::COPY) {
    return RunDiskJob(pass, layer.id(), "copying", [&disks, basis, path, size](const images::Work& work) {
      return disks.Copy(basis, path, size, work);
    });
  }
  RETURN_IF_ERROR(layer.recipe() == Layer::OVERLAY ? disks.CreateOverlay(path, basis.front(), size)
                                                   : disks.CreateBlank(path, size));
  return true;
}

Status RemoveAllGarbage(Pass& pass, images::Disks& disks) {
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<std::string> garbage, storage::GarbageLayers(pass.reader()));
    if (garbage.empty()) return OkStatus();
    for (const std::string& id : garbage) {
      ASSIGN_OR_RETURN(const std::string path, storage::PathOf(pass.reader(), id));
      RETURN_IF_ERROR(pass.Step("remove-file"));
      RETURN_IF_ERROR(disks.Remove(path));
      RETURN_IF_ERROR(pass.Step("file-removed"));
      RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) { return storage::DropLayer(txn, id); }));
    }
  }
}

}  // namespace

bool IsFinal(const Status& error) {
  return absl::IsInvalidArgument(error) || absl::IsOutOfRange(error) || absl::IsResourceExhausted(error) ||
         absl::IsFailedPrecondition(error) || absl::IsNotFound(error) || absl::IsPermissionDenied(error);
}

StatusOr<Outcome> FailIfFinal(StatusOr<Outcome> result) {
  return IsFinal(result.status()) ? Outcome::Failed(result.status()) : std::move(result);
}

StatusOr<bool> RunDiskJob(Pass& pass, const std::string& name, const std::string& stage,
                          std::function<Status(const images::Work&)> work) {
  const auto result =
      pass.RunJob(name, [stage, work = std::move(work)](const JobContext& job) -> StatusOr<std::string> {
        RETURN_IF_ERROR(
            work({job.cancel, [&](int64_t done, int64_t total) { job.report(stage, done, total); }}));
        return std::string();
      });
  if (!result) return false;
  if (result->ok()) return true;
  // Long work has had its own retries, and would cost too much to be repeated until the deadline.
  const Status& error = result->status();
  return IsFinal(error) || absl::IsCancelled(error) ? error : FailedPrecondition("{}", MessageOf(error));
}

StatusOr<bool> WriteLayer(Pass& pass, images::Disks& disks, const Layer& layer) {
  RETURN_IF_ERROR(pass.Step("write-layer"));
  ASSIGN_OR_RETURN(const bool made, MakeFile(pass, disks, layer));
  if (!made) return false;
  RETURN_IF_ERROR(pass.Step(layer.recipe() == Layer::COPY ? "layer-copied" : "layer-made"));
  RETURN_IF_ERROR(
      pass.Commit([&](core::Transaction& txn) { return storage::MarkWritten(txn, layer.id(), pass.key()); }));
  return true;
}

Status CollectGarbage(Pass& pass, images::Disks& disks) {
  // The garbage may be another resource's, so trouble with it is never final for this one.
  const Status removed = RemoveAllGarbage(pass, disks);
  return IsFinal(removed) ? Unavailable("{}", MessageOf(removed)) : removed;
}

}  // namespace tutti::reconcile
