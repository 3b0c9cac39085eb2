#pragma once

#include "blockd/devices/device.h"
#include "blockd/nvme/initiator/remote.h"

namespace tutti::blockd::nvme {

// A device on a namespace of a remote; UNAVAILABLE until the remote has reported it.
//
// A command that is lost with its connection is sent again, on any path that shows the same namespace. While
// none does, requests wait for the remote's path loss timeout and then fail. They never reach another
// namespace that has taken the NSID.
StatusOr<std::shared_ptr<Device>> OpenRemoteDevice(Loop& loop, std::shared_ptr<Remote> remote, uint32_t nsid);

}  // namespace tutti::blockd::nvme
