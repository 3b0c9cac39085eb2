// What a provisioning network's dnsmasq serves by TFTP.
//
// Each address has a folder of its own, and dnsmasq confines a client to the folder of its address. It gives
// one that has no folder the whole tree, scripts and all. So a folder is made before the port guard lets its
// address in, and removed after the guard has shut it out.
#pragma once

#include <vector>

#include "base/files.h"
#include "drivers/net/plan.h"

namespace tutti::net {

inline constexpr const char* kBootScriptFile = "boot.ipxe";
// Builds of iPXE that drive the card through the firmware that loaded them, and so work with any card.
inline constexpr const char* kBiosLoader = "undionly.kpxe";
inline constexpr const char* kUefiLoader = "snponly.efi";

inline Path BootRoot(const Path& network_dir) { return network_dir / "boot"; }

// FAILED_PRECONDITION if they are not installed.
StatusOr<std::vector<Path>> FindBootLoaders();

Status WriteBootFiles(const Path& network_dir, const NetworkPlan& plan);
Status RemoveStaleBootFiles(const Path& network_dir, const NetworkPlan& plan);

}  // namespace tutti::net
