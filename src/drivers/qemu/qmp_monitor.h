// The Monitor of a real QEMU.
#pragma once

#include <memory>

#include "drivers/qemu/guest_folder.h"
#include "drivers/qemu/hypervisor.h"

namespace tutti::qemu {

// `timeout` is for each command.
StatusOr<std::unique_ptr<Monitor>> ConnectMonitor(const GuestFolder& folder, Duration timeout);

// Hands QEMU one end of a new socket pair as a VNC client, and returns the other.
StatusOr<Fd> ConnectScreen(const GuestFolder& folder);

}  // namespace tutti::qemu
