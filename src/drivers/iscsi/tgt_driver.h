// Each target is a tgtd of its own inside its network's router, so that only that network can reach it and
// its failure harms no other. It outlives the daemon, which keeps nothing about it but a folder.
#pragma once

#include <memory>

#include "base/event_loop.h"
#include "base/files.h"
#include "drivers/iscsi/driver.h"

namespace tutti::iscsi {

using RouterOpener = std::function<StatusOr<Fd>(int64_t network)>;

// `root` gets a folder for each target.
std::unique_ptr<Driver> MakeTgtDriver(Path root, RouterOpener open_router, EventLoop& loop);

}  // namespace tutti::iscsi
