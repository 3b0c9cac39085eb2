// What an export's spec may hold, by its type, without regard to other exports.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "tutti/v1/block.pb.h"

namespace tutti::block {

// Of a target, a subsystem or a controller. QEMU's NVMe subsystem has room for no more.
inline constexpr int kMostDisks = 256;

// Fills in defaults and checks each field.
Status CompleteExportSpec(const v1::Metadata& metadata, v1::ExportSpec& spec);

// "SCSI LUN", for messages.
std::string_view NounOf(v1::ExportSpec::Type type);

// From 0 to 31.
int SlotOf(const v1::ExportSpec& spec);

// The 16 bytes of a UUID or an NGUID, written with or without dashes; blank if it is neither.
std::string IdentifierBytes(std::string_view text);

struct Geometry {
  int64_t block_size = 0;
  int64_t size_bytes = 0;
};

// What a disk shows of a device that has been opened, or why it cannot.
StatusOr<Geometry> GeometryOn(const v1::ExportSpec& spec, const v1::BlockDevice& device);

}  // namespace tutti::block
