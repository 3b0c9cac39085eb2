// The fields that several of OPI's objects have.
#pragma once

#include <optional>
#include <string>

#include "api/opi/translator.h"
#include "cloud/block/export_tree.h"
#include "opi_api/storage/v1/frontend_virtio.pb.h"

namespace tutti::api::opi {

// The native name for a new object: its id, if that is a valid name and free.
StatusOr<std::string> NameFor(core::Reader& reader, const google::protobuf::Descriptor* kind,
                              std::string_view noun, const std::string& id);

StatusOr<v1::Export> GetExport(core::Reader& reader, block::ExportType type, const std::string& id);
// These give `key` the id of what has that native name.
Status ShowExportId(core::Reader& reader, const std::string& name, ObjectKey& key);
Status ShowVolumeId(core::Reader& reader, const std::string& device, ObjectKey& key);

// A remote namespace goes by the id of any path to its subsystem.
StatusOr<std::optional<v1::BlockDevice>> FindVolume(core::Reader& reader, const std::string& id);

// Sets `device` to what a volume_id names, if there is one. A core Volume gets a device for as long as it is
// used.
Status FillVolume(core::Transaction& txn, const ObjectKey& volume_id, std::string& device);

// The bytes in `count` blocks. A block size that the rules will refuse is left to them.
StatusOr<int64_t> BytesOfBlocks(int64_t count, int64_t block_size);

// A 64-bit field of OPI's for a 32-bit one of ours.
StatusOr<int32_t> Narrow(int64_t value, std::string_view field);

// A pcie_id is replaced as a whole, so one with port 0 detaches.
void FillPcie(const wire::PciEndpoint& endpoint, v1::ExportSpec& spec);

template <class Shown>
void ShowPcie(const v1::ExportSpec& spec, Shown& object) {
  if (spec.pcie_port() == 0 && spec.physical_function() == 0 && spec.virtual_function() == 0) return;
  object.mutable_pcie_id()->set_port_id(spec.pcie_port());
  object.mutable_pcie_id()->set_physical_function(spec.physical_function());
  object.mutable_pcie_id()->set_virtual_function(spec.virtual_function());
}

// Numbers stay numbers, which protobuf's own JSON would quote.
std::string StatsJson(const v1::BlockStats& stats);

}  // namespace tutti::api::opi
