#include "cloud/storage/capture.h"

namespace tutti::storage {
namespace {

StatusOr<records::Capture> CopyOf(core::Transaction& txn, records::Capture capture,
                                  const Destination& destination, const std::string& blocked_volume) {
  const int64_t size = std::max(capture.size_bytes(), destination.size_bytes);
  ASSIGN_OR_RETURN(*capture.mutable_layer(),
                   PlanCopy(txn, capture.layer(), destination.pool, size, blocked_volume));
  return capture;
}

StatusOr<records::Capture> ShareOrCopy(core::Transaction& txn, const records::Capture& capture,
                                       const Destination& destination) {
  if (!destination.flat && PoolOf(capture.layer()) == destination.pool) return capture;
  return CopyOf(txn, capture, destination, "");
}

}  // namespace

bool AwaitsGrowth(const DiskState& disk, const Layer& top) {
  return !disk.is_open() && top.format() == "raw" && top.state() == Layer::WRITABLE &&
         top.size_bytes() < disk.wanted_bytes();
}

StatusOr<bool> CanCapture(core::Reader& reader, const DiskState& disk) {
  RETURN_IF_ERROR(CheckWillHaveContents(disk));
  if (disk.flat && disk.has_writer()) {
    return FailedPrecondition("{} is flat, so it cannot be copied while {} runs on it; stop that first",
                              disk.key.ToString(), disk.record.open_by(0));
  }
  if (!disk.has_contents() || !disk.record.next().empty() || disk.size_bytes < disk.wanted_bytes())
    return false;
  ASSIGN_OR_RETURN(const std::vector<Layer> chain, ChainOf(reader, disk.record.top()));
  if (AwaitsGrowth(disk, chain[0])) return false;
  if (!disk.has_writer() || !chain[0].written()) return true;
  // A guest does one thing at a time. And one that may just have left the old top did so before this request.
  const bool switching = chain.size() > 1 && chain[1].state() == Layer::FREEZING;
  return !switching && chain.size() <= kMostLayers;
}

StatusOr<records::Capture> Capture(core::Transaction& txn, DiskState& disk, const Destination& destination) {
  ASSIGN_OR_RETURN(const Layer top, LoadLayer(txn, disk.record.top()));
  records::Capture capture;
  capture.set_layer(top.id());
  capture.set_size_bytes(disk.size_bytes);
  if (disk.flat) return CopyOf(txn, capture, destination, disk.key.Path());

  if (!top.written()) {
    capture.set_layer(top.basis());  // No guest has been told of this top yet.
  } else if (disk.has_writer()) {
    RETURN_IF_ERROR(SetLayerState(txn, top.id(), Layer::FREEZING));
    RETURN_IF_ERROR(PushOverlay(txn, disk));
  } else {
    RETURN_IF_ERROR(SetLayerState(txn, top.id(), Layer::FROZEN));
  }
  return ShareOrCopy(txn, capture, destination);
}

StatusOr<records::Capture> Capture(core::Transaction& txn, const core::Key& key,
                                   const Destination& destination) {
  records::Capture capture;
  RETURN_IF_ERROR(EditDisk(txn, key, [&](DiskState& disk) -> Status {
    ASSIGN_OR_RETURN(capture, Capture(txn, disk, destination));
    return OkStatus();
  }));
  return capture;
}

StatusOr<records::Capture> Recapture(core::Transaction& txn, const records::Capture& capture,
                                     const Destination& destination) {
  RETURN_IF_ERROR(SetLayerState(txn, capture.layer(), Layer::FROZEN));  // A copy is born writable.
  return ShareOrCopy(txn, capture, destination);
}

Status PushOverlay(core::Transaction& txn, DiskState& disk) {
  Layer overlay;
  overlay.set_recipe(Layer::OVERLAY);
  overlay.set_basis(disk.record.top());
  overlay.set_size_bytes(disk.size_bytes);
  ASSIGN_OR_RETURN(*disk.record.mutable_top(), PlanLayer(txn, disk.pool, overlay));
  return OkStatus();
}

}  // namespace tutti::storage
