// The Monitor of a real QEMU.
#pragma once

#include <memory>

#include "drivers/qemu/guest_folder.h"
#include "drivers/qemu/hypervisor.h"

namespace tutti::qemu {

StatusOr<std::unique_ptr<Monitor>> ConnectMonitor(const GuestFolder& folder);

// Hands QEMU one end of a new socket pair as a VNC client, and returns the other.
StatusOr<Fd> ConnectScreen(const GuestFolder& folder);

}  // namespace tutti::qemu
