// NVMe subsystems, controllers and namespaces are exports.
#include "api/opi/fields.h"
#include "base/version.h"
#include "cloud/block/devices.h"
#include "cloud/block/exports.h"
#include "opi_api/storage/v1/frontend_nvme.pb.h"

namespace tutti::api::opi {
namespace {

// Powers of two. NVMe defines no other sizes for the entries of I/O queues.
constexpr int kSubmissionEntrySize = 6;
constexpr int kCompletionEntrySize = 4;
constexpr size_t kFruGuidBytes = 16;

// Sets `name` to that of the export with this id, if one is given.
Status FillExport(core::Reader& reader, block::ExportType type, const ObjectKey& id, std::string& name) {
  if (id.value().empty()) return OkStatus();
  ASSIGN_OR_RETURN(const v1::Export item, GetExport(reader, type, id.value()));
  name = item.metadata().name();
  return OkStatus();
}

Status KeepThoseOfSubsystem(core::Reader& reader, const Message& request,
                            std::vector<core::Resource>& items) {
  const std::string id = KeyIn(request, "subsystem_id");
  if (id.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const v1::Export subsystem, GetExport(reader, v1::ExportSpec::NVME_SUBSYSTEM, id));
  std::erase_if(items, [&](const core::Resource& item) {
    return item.as<v1::Export>().spec().parent() != subsystem.metadata().name();
  });
  return OkStatus();
}

class SubsystemTranslator final : public TypedTranslator<wire::NVMeSubsystem, v1::Export> {
 public:
  SubsystemTranslator()
      : TypedTranslator({.service = "FrontendNvmeService",
                         .noun = "NVMe subsystem",
                         .collection = "subsystems",
                         .type = v1::ExportSpec::NVME_SUBSYSTEM,
                         .field_names = {{"max_disks", "max_namespaces"}}}) {}

 private:
  Status FillSpec(core::Transaction& /*txn*/, const wire::NVMeSubsystem& object, Spec& spec) const override {
    const wire::NVMeSubsystemSpec& given = object.spec();
    ASSIGN_OR_RETURN(const int32_t most, Narrow(given.max_namespaces(), "max_namespaces"));
    if (most != 0) spec.set_max_disks(most);
    if (!given.nqn().empty()) spec.set_nqn(given.nqn());
    if (!given.serial_number().empty()) spec.set_serial_number(given.serial_number());
    if (!given.model_number().empty()) spec.set_model_number(given.model_number());
    return OkStatus();
  }

  Status ShowAs(core::Reader& /*reader*/, const v1::Export& native,
                wire::NVMeSubsystem& object) const override {
    wire::NVMeSubsystemSpec& spec = *object.mutable_spec();
    spec.mutable_id()->set_value(native.spec().alias());
    spec.set_nqn(native.spec().nqn());
    spec.set_serial_number(native.spec().serial_number());
    spec.set_model_number(native.spec().model_number());
    spec.set_max_namespaces(native.spec().max_disks());
    object.mutable_status()->set_firmware_revision(std::string(Version()));
    // In NVMe, zeros say that there is none.
    object.mutable_status()->set_fru_guid(std::string(kFruGuidBytes, '\0'));
    return OkStatus();
  }
};

class NvmeControllerTranslator final : public TypedTranslator<wire::NVMeController, v1::Export> {
 public:
  NvmeControllerTranslator()
      : TypedTranslator({.service = "FrontendNvmeService",
                         .noun = "NVMe controller",
                         .collection = "controllers",
                         .type = v1::ExportSpec::NVME_CONTROLLER,
                         .field_names = {{"max_disks", "max_namespaces"},
                                         {"max_queues", "max_nsq or max_ncq"},
                                         {"number", "nvme_controller_id"},
                                         {"parent", "subsystem_id"}}}) {}

 private:
  Status FillSpec(core::Transaction& txn, const wire::NVMeController& object, Spec& spec) const override {
    const wire::NVMeControllerSpec& given = object.spec();
    if (given.sqes() != 0 && given.sqes() != kSubmissionEntrySize)
      return InvalidArgument("sqes is {}; only {} is supported", given.sqes(), kSubmissionEntrySize);
    if (given.cqes() != 0 && given.cqes() != kCompletionEntrySize)
      return InvalidArgument("cqes is {}; only {} is supported", given.cqes(), kCompletionEntrySize);
    // Queues come in pairs, so the lower limit is the one that binds.
    const int nsq = given.max_nsq();
    const int ncq = given.max_ncq();
    if (nsq != 0 || ncq != 0) spec.set_max_queues(nsq != 0 && ncq != 0 ? std::min(nsq, ncq) : nsq + ncq);
    if (given.nvme_controller_id() != 0 || !spec.has_number()) spec.set_number(given.nvme_controller_id());
    if (given.max_namespaces() != 0) spec.set_max_disks(given.max_namespaces());
    if (given.has_pcie_id()) FillPcie(given.pcie_id(), spec);
    return FillExport(txn, v1::ExportSpec::NVME_SUBSYSTEM, given.subsystem_id(), *spec.mutable_parent());
  }

  Status ShowAs(core::Reader& reader, const v1::Export& native, wire::NVMeController& object) const override {
    wire::NVMeControllerSpec& spec = *object.mutable_spec();
    spec.mutable_id()->set_value(native.spec().alias());
    spec.set_nvme_controller_id(native.spec().number());
    spec.set_max_nsq(native.spec().max_queues());
    spec.set_max_ncq(native.spec().max_queues());
    spec.set_sqes(kSubmissionEntrySize);
    spec.set_cqes(kCompletionEntrySize);
    spec.set_max_namespaces(native.spec().max_disks());
    ShowPcie(native.spec(), spec);
    object.mutable_status()->set_active(block::IsActive(native));
    return ShowExportId(reader, native.spec().parent(), *spec.mutable_subsystem_id());
  }

  StatusOr<std::vector<core::Resource>> List(core::Reader& reader, const Message& request) const override {
    ASSIGN_OR_RETURN(std::vector<core::Resource> controllers, Translator::List(reader, request));
    RETURN_IF_ERROR(KeepThoseOfSubsystem(reader, request, controllers));
    return controllers;
  }
};

class NamespaceTranslator final : public TypedTranslator<wire::NVMeNamespace, v1::Export> {
 public:
  NamespaceTranslator()
      : TypedTranslator({.service = "FrontendNvmeService",
                         .noun = "NVMe namespace",
                         .collection = "namespaces",
                         .type = v1::ExportSpec::NVME_NAMESPACE,
                         .field_names = {{"max_disks", "max_namespaces"},
                                         {"number", "host_nsid"},
                                         {"parent", "subsystem_id"},
                                         {"controller", "controller_id"},
                                         {"optimal_write_bytes", "optimal_write_size"},
                                         {"write_granularity_bytes", "pref_write_granularity"}}}) {}

 private:
  static Status FillGeometry(core::Reader& reader, const wire::NVMeNamespaceSpec& given, Spec& spec) {
    if (given.block_size() != 0) spec.set_block_size(given.block_size());
    if (given.optimal_write_size() != 0) spec.set_optimal_write_bytes(given.optimal_write_size());
    if (given.pref_write_granularity() != 0) spec.set_write_granularity_bytes(given.pref_write_granularity());
    if (given.blocks_count() == 0 || spec.device().empty()) return OkStatus();
    ASSIGN_OR_RETURN(const auto device, reader.Get<v1::BlockDevice>(block::DeviceKey(spec.device())));
    const int64_t block = spec.block_size() != 0 ? spec.block_size() : device.status().block_size();
    ASSIGN_OR_RETURN(const int64_t size, BytesOfBlocks(given.blocks_count(), block));
    spec.set_size_bytes(size);
    return OkStatus();
  }

  Status FillSpec(core::Transaction& txn, const wire::NVMeNamespace& object, Spec& spec) const override {
    const wire::NVMeNamespaceSpec& given = object.spec();
    if (given.host_nsid() != 0) spec.set_number(given.host_nsid());
    if (!given.nguid().empty()) spec.set_nguid(given.nguid());
    if (given.eui64() != 0) spec.set_eui64(static_cast<uint64_t>(given.eui64()));
    if (!given.uuid().value().empty()) spec.set_uuid(given.uuid().value());
    RETURN_IF_ERROR(
        FillExport(txn, v1::ExportSpec::NVME_SUBSYSTEM, given.subsystem_id(), *spec.mutable_parent()));
    RETURN_IF_ERROR(
        FillExport(txn, v1::ExportSpec::NVME_CONTROLLER, given.controller_id(), *spec.mutable_controller()));
    RETURN_IF_ERROR(FillVolume(txn, given.volume_id(), *spec.mutable_device()));
    return FillGeometry(txn, given, spec);
  }

  static void ShowStates(const v1::Export& native, wire::NVMeNamespaceStatus& status) {
    const bool served = native.status().phase() != v1::FAILED && native.status().size_bytes() != 0;
    status.set_pci_state(served ? wire::NVME_NAMESPACE_PCI_STATE_ENABLED
                                : wire::NVME_NAMESPACE_PCI_STATE_DISABLED);
    if (core::IsDeleting(native)) status.set_pci_state(wire::NVME_NAMESPACE_PCI_STATE_DELETING);
    status.set_pci_oper_state(served && block::IsActive(native)
                                  ? wire::NVME_NAMESPACE_PCI_OPER_STATE_ONLINE
                                  : wire::NVME_NAMESPACE_PCI_OPER_STATE_OFFLINE);
  }

  Status ShowAs(core::Reader& reader, const v1::Export& native, wire::NVMeNamespace& object) const override {
    const v1::ExportSpec& ours = native.spec();
    const int64_t block = native.status().block_size();
    wire::NVMeNamespaceSpec& spec = *object.mutable_spec();
    spec.mutable_id()->set_value(ours.alias());
    spec.set_host_nsid(ours.number());
    spec.set_block_size(block);
    spec.set_blocks_count(block == 0 ? 0 : native.status().size_bytes() / block);
    spec.set_nguid(ours.nguid());
    spec.set_eui64(static_cast<int64_t>(ours.eui64()));
    spec.mutable_uuid()->set_value(ours.uuid());
    spec.set_optimal_write_size(static_cast<int32_t>(ours.optimal_write_bytes()));
    spec.set_pref_write_granularity(static_cast<int32_t>(ours.write_granularity_bytes()));
    ShowStates(native, *object.mutable_status());
    if (!ours.controller().empty())
      RETURN_IF_ERROR(ShowExportId(reader, ours.controller(), *spec.mutable_controller_id()));
    RETURN_IF_ERROR(ShowExportId(reader, ours.parent(), *spec.mutable_subsystem_id()));
    return ShowVolumeId(reader, ours.device(), *spec.mutable_volume_id());
  }

  StatusOr<std::vector<core::Resource>> List(core::Reader& reader, const Message& request) const override {
    ASSIGN_OR_RETURN(std::vector<core::Resource> disks, Translator::List(reader, request));
    RETURN_IF_ERROR(KeepThoseOfSubsystem(reader, request, disks));
    const std::string id = KeyIn(request, "controller_id");
    if (id.empty()) return disks;
    ASSIGN_OR_RETURN(const v1::Export controller, GetExport(reader, v1::ExportSpec::NVME_CONTROLLER, id));
    std::erase_if(disks, [&](const core::Resource& resource) {
      const auto& disk = resource.as<v1::Export>();
      return disk.spec().parent() != controller.spec().parent() || !block::Shows(controller, disk);
    });
    return disks;
  }
};

}  // namespace

void AddNvmeTranslators(Translators& all) {
  all.push_back(std::make_unique<SubsystemTranslator>());
  all.push_back(std::make_unique<NvmeControllerTranslator>());
  all.push_back(std::make_unique<NamespaceTranslator>());
}

}  // namespace tutti::api::opi
