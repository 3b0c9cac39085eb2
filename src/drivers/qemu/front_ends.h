// QEMU's descriptions of front ends, for the command line and QMP alike. Their blocks come from NBD sockets
// in a folder of the guest's own, which QEMU reaches only through a descriptor.
#pragma once

#include <string>
#include <string_view>

#include "drivers/qemu/guest_folder.h"

namespace tutti::qemu {

inline constexpr int kExportFolderDescriptor = 3;
inline constexpr std::string_view kFrontEndBridge = "functions";
inline constexpr std::string_view kFrontEndPrefix = "front-";

Status PrepareExportFolder(const GuestFolder& folder);

std::string FrontEndId(std::string_view name);
// The node of a disk that can be unplugged.
std::string ExportNodeName(int64_t disk);

std::string FrontEndBridgeJson();
std::string ExportNodeJson(const FrontEnd& front_end);
std::string FrontEndJson(const FrontEnd& front_end);

}  // namespace tutti::qemu
