// Virtio-blk disks, and SCSI controllers, targets and LUNs, are exports.
//
// Nothing in the API ties a target to a controller. One whose id is CONTROLLER.NAME joins that controller,
// and any other the newest; with none at all it waits for the next to be created.
#include "api/opi/fields.h"
#include "base/strings.h"
#include "cloud/block/exports.h"

namespace tutti::api::opi {
namespace {

// Each takes some of the keys that one transaction may write.
constexpr size_t kMostTargetsMoved = 12;

Status SetParent(core::Transaction& txn, const v1::Export& target, const std::string& parent) {
  const auto edit = [&](v1::Export& edited) {
    edited.mutable_spec()->set_parent(parent);
    return OkStatus();
  };
  return txn.Update<v1::Export>(core::KeyOf(target), edit).status();
}

// Blank if there is none.
StatusOr<std::string> ControllerForTarget(core::Reader& reader, const std::string& id) {
  ASSIGN_OR_RETURN(const block::ExportTree tree, block::ExportTree::Load(reader));
  const v1::Export* newest = nullptr;
  for (const auto& [name, item] : tree.all()) {
    if (item.spec().type() != v1::ExportSpec::SCSI_CONTROLLER || core::IsDeleting(item)) continue;
    if (item.spec().alias() == id.substr(0, id.rfind('.'))) return name;
    if (newest == nullptr || newest->metadata().number() < item.metadata().number()) newest = &item;
  }
  return newest == nullptr ? "" : newest->metadata().name();
}

StatusOr<v1::Export> GetTargetOrController(core::Reader& reader, const std::string& id) {
  for (const auto type : {v1::ExportSpec::SCSI_TARGET, v1::ExportSpec::SCSI_CONTROLLER}) {
    StatusOr<v1::Export> found = GetExport(reader, type, id);
    if (!absl::IsNotFound(found.status())) return found;
  }
  return NotFound("the SCSI target or controller {} does not exist", Quote(id));
}

// The LUNs of the controller, or else the target, that has this id.
StatusOr<std::vector<core::Key>> LunsUnder(core::Reader& reader, const std::string& id) {
  StatusOr<v1::Export> holder = GetExport(reader, v1::ExportSpec::SCSI_CONTROLLER, id);
  if (absl::IsNotFound(holder.status())) holder = GetTargetOrController(reader, id);
  RETURN_IF_ERROR(holder);
  ASSIGN_OR_RETURN(const block::ExportTree tree, block::ExportTree::Load(reader));
  std::vector<core::Key> keys;
  for (const v1::Export* lun : tree.DisksOf(*holder)) keys.push_back(core::KeyOf(*lun));
  return keys;
}

class VirtioBlkTranslator final : public TypedTranslator<wire::VirtioBlk, v1::Export> {
 public:
  VirtioBlkTranslator()
      : TypedTranslator({.service = "FrontendVirtioBlkService",
                         .noun = "virtio-blk disk",
                         .collection = "virtioblks",
                         .type = v1::ExportSpec::VIRTIO_BLK,
                         .field_names = {{"max_queues", "max_io_qps"}}}) {}

 private:
  Status FillSpec(core::Transaction& txn, const wire::VirtioBlk& object, Spec& spec) const override {
    ASSIGN_OR_RETURN(const int32_t queues, Narrow(object.max_io_qps(), "max_io_qps"));
    if (queues != 0) spec.set_max_queues(queues);
    if (object.has_pcie_id()) FillPcie(object.pcie_id(), spec);
    return FillVolume(txn, object.volume_id(), *spec.mutable_device());
  }

  Status ShowAs(core::Reader& reader, const v1::Export& native, wire::VirtioBlk& object) const override {
    object.mutable_id()->set_value(native.spec().alias());
    object.set_max_io_qps(native.spec().max_queues());
    ShowPcie(native.spec(), object);
    return ShowVolumeId(reader, native.spec().device(), *object.mutable_volume_id());
  }
};

class ScsiControllerTranslator final : public TypedTranslator<wire::VirtioScsiController, v1::Export> {
 public:
  ScsiControllerTranslator()
      : TypedTranslator({.service = "FrontendVirtioScsiService",
                         .noun = "SCSI controller",
                         .collection = "virtioscsictrls",
                         .type = v1::ExportSpec::SCSI_CONTROLLER}) {}

 private:
  Status FillSpec(core::Transaction& /*txn*/, const wire::VirtioScsiController& object,
                  Spec& spec) const override {
    if (object.has_pcie_id()) FillPcie(object.pcie_id(), spec);
    return OkStatus();
  }

  Status ShowAs(core::Reader& /*reader*/, const v1::Export& native,
                wire::VirtioScsiController& object) const override {
    object.mutable_id()->set_value(native.spec().alias());
    ShowPcie(native.spec(), object);
    return OkStatus();
  }

  StatusOr<core::Key> Create(core::Transaction& txn, const Message& object) const override {
    ASSIGN_OR_RETURN(core::Key key, Translator::Create(txn, object));
    ASSIGN_OR_RETURN(const block::ExportTree tree, block::ExportTree::Load(txn));
    size_t moved = 0;
    for (const v1::Export* loose : tree.Children(v1::Export(), v1::ExportSpec::SCSI_TARGET)) {
      if (!core::IsDeleting(*loose) && ++moved <= kMostTargetsMoved)
        RETURN_IF_ERROR(SetParent(txn, *loose, key.name));
    }
    return key;
  }

  // The client never tied its targets to the controller, so empty ones do not hold it.
  StatusOr<std::vector<core::Key>> Delete(core::Transaction& txn, const core::Key& key) const override {
    ASSIGN_OR_RETURN(const auto controller, txn.Get<v1::Export>(key));
    ASSIGN_OR_RETURN(const block::ExportTree tree, block::ExportTree::Load(txn));
    size_t moved = 0;
    for (const v1::Export* target : tree.Children(controller, v1::ExportSpec::SCSI_TARGET)) {
      if (!core::IsDeleting(*target) && tree.DisksOf(*target).empty() && ++moved <= kMostTargetsMoved)
        RETURN_IF_ERROR(SetParent(txn, *target, ""));
    }
    return Translator::Delete(txn, key);
  }
};

class ScsiTargetTranslator final : public TypedTranslator<wire::VirtioScsiTarget, v1::Export> {
 public:
  ScsiTargetTranslator()
      : TypedTranslator({.service = "FrontendVirtioScsiService",
                         .noun = "SCSI target",
                         .collection = "virtioscsitargets",
                         .type = v1::ExportSpec::SCSI_TARGET,
                         .field_names = {{"max_disks", "max_luns"}}}) {}

 private:
  Status FillSpec(core::Transaction& txn, const wire::VirtioScsiTarget& object, Spec& spec) const override {
    if (object.max_luns() != 0) spec.set_max_disks(object.max_luns());
    if (!spec.parent().empty()) return OkStatus();
    ASSIGN_OR_RETURN(*spec.mutable_parent(), ControllerForTarget(txn, spec.alias()));
    return OkStatus();
  }

  Status ShowAs(core::Reader& /*reader*/, const v1::Export& native,
                wire::VirtioScsiTarget& object) const override {
    object.mutable_id()->set_value(native.spec().alias());
    object.set_max_luns(native.spec().max_disks());
    return OkStatus();
  }
};

// The original client gives a LUN no id, and names it by its controller alone.
class ScsiLunTranslator final : public TypedTranslator<wire::VirtioScsiLun, v1::Export> {
 public:
  ScsiLunTranslator()
      : TypedTranslator({.service = "FrontendVirtioScsiService",
                         .noun = "SCSI LUN",
                         .collection = "virtioscsiluns",
                         .type = v1::ExportSpec::SCSI_LUN,
                         .field_names = {{"max_disks", "max_luns"}, {"parent", "target_id"}}}) {}

 private:
  Status FillSpec(core::Transaction& txn, const wire::VirtioScsiLun& object, Spec& spec) const override {
    if (!object.target_id().value().empty()) {
      ASSIGN_OR_RETURN(const v1::Export parent, GetTargetOrController(txn, object.target_id().value()));
      spec.set_parent(parent.metadata().name());
    }
    return FillVolume(txn, object.volume_id(), *spec.mutable_device());
  }

  Status ShowAs(core::Reader& reader, const v1::Export& native, wire::VirtioScsiLun& object) const override {
    object.mutable_id()->set_value(native.spec().alias());
    RETURN_IF_ERROR(ShowExportId(reader, native.spec().parent(), *object.mutable_target_id()));
    return ShowVolumeId(reader, native.spec().device(), *object.mutable_volume_id());
  }

  StatusOr<core::Key> Create(core::Transaction& txn, const Message& object) const override {
    std::string id = IdIn(object);
    for (int number = 0; id.empty(); ++number) {
      const std::string made = fmt::format("{}-lun{}", KeyIn(object, "target_id"), number);
      ASSIGN_OR_RETURN(const auto taken, block::FindExportByAlias(txn, v1::ExportSpec::SCSI_LUN, made));
      if (!taken) id = made;
    }
    return CreateAs(txn, id, object);
  }

  StatusOr<core::Key> Find(core::Reader& reader, const Message& request) const override {
    const bool named = !IdIn(request).empty();
    const std::string holder =
        KeyIn(request, named || request.GetDescriptor() != shown() ? "controller_id" : "target_id");
    if (holder.empty()) return Translator::Find(reader, request);
    ASSIGN_OR_RETURN(const std::vector<core::Key> luns, LunsUnder(reader, holder));
    if (named) {
      ASSIGN_OR_RETURN(core::Key key, Translator::Find(reader, request));
      if (std::ranges::count(luns, key) > 0) return key;
      return NotFound("SCSI LUN {} is not under {}", Quote(IdIn(request)), Quote(holder));
    }
    if (luns.empty()) return NotFound("{} has no LUN", Quote(holder));
    if (luns.size() > 1)
      return InvalidArgument("{} has {} LUNs; give the id of one", Quote(holder), luns.size());
    return luns[0];
  }

  StatusOr<std::vector<core::Resource>> List(core::Reader& reader, const Message& request) const override {
    ASSIGN_OR_RETURN(std::vector<core::Resource> luns, Translator::List(reader, request));
    if (IdIn(request).empty()) return luns;
    ASSIGN_OR_RETURN(const std::vector<core::Key> wanted, LunsUnder(reader, IdIn(request)));
    std::erase_if(luns,
                  [&](const core::Resource& lun) { return std::ranges::count(wanted, lun.key()) == 0; });
    return luns;
  }
};

}  // namespace

void AddVirtioTranslators(Translators& all) {
  all.push_back(std::make_unique<VirtioBlkTranslator>());
  all.push_back(std::make_unique<ScsiControllerTranslator>());
  all.push_back(std::make_unique<ScsiTargetTranslator>());
  all.push_back(std::make_unique<ScsiLunTranslator>());
}

}  // namespace tutti::api::opi
