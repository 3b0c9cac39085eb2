#include "cloud/block/export_spec.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/strings.h"
#include "base/units.h"
#include "cloud/block/checks.h"

namespace tutti::block {
namespace {

constexpr int kPhysicalFunctions = 4;
constexpr int kVirtualFunctions = 8;
constexpr int kMostQueues = 1024;
constexpr size_t kLongestSerialNumber = 20;
constexpr size_t kLongestModelNumber = 40;

struct ExportTypeInfo {
  std::string_view noun;
  std::string_view fields;
};

// By the type's number.
constexpr std::array<ExportTypeInfo, v1::ExportSpec::Type_ARRAYSIZE> kExportTypes = {{
    {"export", ""},
    {"NBD export", "device block_size size_bytes"},
    {"virtio-blk disk",
     "device block_size size_bytes pcie_port physical_function virtual_function max_queues"},
    {"SCSI controller", "pcie_port physical_function virtual_function"},
    {"SCSI target", "parent number max_disks"},
    {"SCSI LUN", "parent number device block_size size_bytes"},
    {"NVMe subsystem", "nqn serial_number model_number max_disks hosts"},
    {"NVMe controller", "parent number pcie_port physical_function virtual_function max_queues max_disks"},
    {"NVMe namespace",
     "parent number device block_size size_bytes controller nguid eui64 uuid optimal_write_bytes "
     "write_granularity_bytes"},
}};

Status CheckIdentifyText(const std::string& text, size_t longest, std::string_view field) {
  if (text.size() > longest)
    return InvalidArgument("{} has {} bytes, and the limit is {}", field, text.size(), longest);
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return OkStatus();
  return InvalidArgument("{} {} must be printable ASCII", field, Quote(text));
}

Status CompleteSubsystem(const v1::Metadata& metadata, v1::ExportSpec& spec) {
  RETURN_IF_ERROR(CheckNqn(spec.nqn(), "spec.nqn"));
  if (spec.serial_number().empty())
    spec.set_serial_number(ReplaceAll(metadata.uid(), "-", "").substr(0, kLongestSerialNumber));
  if (spec.model_number().empty()) spec.set_model_number("Tutti");
  RETURN_IF_ERROR(CheckIdentifyText(spec.serial_number(), kLongestSerialNumber, "spec.serial_number"));
  RETURN_IF_ERROR(CheckIdentifyText(spec.model_number(), kLongestModelNumber, "spec.model_number"));
  for (const std::string& host : spec.hosts()) {
    if (host != "*") RETURN_IF_ERROR(CheckNqn(host, "spec.hosts"));
  }
  return OkStatus();
}

Status CompleteNamespace(const v1::Metadata& metadata, v1::ExportSpec& spec) {
  if (spec.uuid().empty()) spec.set_uuid(metadata.uid());
  if (!IsUuid(spec.uuid())) return InvalidArgument("spec.uuid {} is no UUID", Quote(spec.uuid()));
  if (spec.nguid().empty()) spec.set_nguid(HexEncode(IdentifierBytes(spec.uuid())));
  if (IdentifierBytes(spec.nguid()).empty())
    return InvalidArgument("spec.nguid {} must be 32 hexadecimal digits", Quote(spec.nguid()));
  RETURN_IF_ERROR(CheckRange(spec.optimal_write_bytes(), 0, kMiB, "spec.optimal_write_bytes"));
  RETURN_IF_ERROR(CheckRange(spec.write_granularity_bytes(), 0, kMiB, "spec.write_granularity_bytes"));
  if (spec.write_granularity_bytes() != 0 && spec.optimal_write_bytes() % spec.write_granularity_bytes() != 0)
    return InvalidArgument("spec.optimal_write_bytes must be a multiple of spec.write_granularity_bytes");
  return OkStatus();
}

}  // namespace

Status CompleteExportSpec(const v1::Metadata& metadata, v1::ExportSpec& spec) {
  if (spec.type() == v1::ExportSpec::TYPE_UNSPECIFIED) spec.set_type(v1::ExportSpec::NBD);
  RETURN_IF_ERROR(CheckRange(spec.type(), 1, v1::ExportSpec::Type_MAX, "spec.type"));
  const ExportTypeInfo& info = kExportTypes.at(spec.type());
  const auto has = [&](const char* field) { return std::ranges::count(Words(info.fields), field) > 0; };
  RETURN_IF_ERROR(CheckOnlyFields(spec, info.fields, fmt::format("this {}", info.noun)));
  RETURN_IF_ERROR(CompleteAlias(metadata, *spec.mutable_alias()));
  if (has("device") && spec.device().empty()) return InvalidArgument("spec.device is missing");
  if (has("parent") && spec.parent().empty() && spec.type() != v1::ExportSpec::SCSI_TARGET)
    return InvalidArgument("spec.parent is missing");
  if (has("max_disks") && spec.max_disks() == 0) spec.set_max_disks(kMostDisks);
  RETURN_IF_ERROR(CheckRange(spec.max_disks(), 0, kMostDisks, "spec.max_disks"));
  RETURN_IF_ERROR(CheckRange(spec.max_queues(), 0, kMostQueues, "spec.max_queues"));
  RETURN_IF_ERROR(CheckRange(spec.physical_function(), 0, kPhysicalFunctions - 1, "spec.physical_function"));
  RETURN_IF_ERROR(CheckRange(spec.virtual_function(), 0, kVirtualFunctions - 1, "spec.virtual_function"));
  RETURN_IF_ERROR(CheckBlockSize(spec.block_size(), "spec.block_size"));
  RETURN_IF_ERROR(CheckSize(spec.size_bytes(), "spec.size_bytes"));
  if (spec.type() == v1::ExportSpec::NVME_SUBSYSTEM) return CompleteSubsystem(metadata, spec);
  return spec.type() == v1::ExportSpec::NVME_NAMESPACE ? CompleteNamespace(metadata, spec) : OkStatus();
}

std::string_view NounOf(v1::ExportSpec::Type type) { return kExportTypes.at(type).noun; }

int SlotOf(const v1::ExportSpec& spec) {
  return spec.physical_function() * kVirtualFunctions + spec.virtual_function();
}

std::string IdentifierBytes(std::string_view text) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  const std::string bytes = HexDecode(ReplaceAll(text, "-", "")).value_or("");
  return bytes.size() == 16 ? bytes : "";
}

StatusOr<Geometry> GeometryOn(const v1::ExportSpec& spec, const v1::BlockDevice& device) {
  const v1::BlockDeviceStatus& below = device.status();
  const std::string& name = device.metadata().name();
  const int64_t block = spec.block_size() != 0 ? spec.block_size() : below.block_size();
  if (block < below.block_size()) {
    return InvalidArgument("spec.block_size is {}, but block-device {} has blocks of {}", block, name,
                           below.block_size());
  }
  const int64_t size = spec.size_bytes() != 0 ? spec.size_bytes() : below.size_bytes() / block * block;
  if (size > below.size_bytes() || size == 0) {
    return InvalidArgument("spec.size_bytes asks for {}, but block-device {} has {}",
                           FormatSize(std::max(size, block)), name, FormatSize(below.size_bytes()));
  }
  for (const auto& [bytes, field] : {std::pair{size, "size_bytes"},
                                     {spec.optimal_write_bytes(), "optimal_write_bytes"},
                                     {spec.write_granularity_bytes(), "write_granularity_bytes"}}) {
    if (bytes % block != 0)
      return InvalidArgument("spec.{} must make whole blocks of {} bytes", field, block);
  }
  return Geometry{block, size};
}

}  // namespace tutti::block
