// The Hypervisor of a real host.
#pragma once

#include <memory>

#include "base/event_loop.h"
#include "drivers/qemu/hypervisor.h"
#include "drivers/qemu/launcher.h"

namespace tutti::qemu {

// Keeps a folder for each guest in `root`. Destroying it leaves the guests running.
std::unique_ptr<Hypervisor> MakeQemuHypervisor(Path root, LaunchSettings settings, EventLoop& loop);

}  // namespace tutti::qemu
