// VmService and HostService, and the pages behind a screen link.
#pragma once

#include "api/http/handler.h"
#include "api/transport/method_table.h"
#include "base/event_loop.h"
#include "base/files.h"
#include "cloud/compute/guest_streams.h"

namespace tutti::api {

void AddComputeMethods(MethodTable& table, compute::GuestStreams& streams, EventLoop& loop);

// `novnc` is the folder with noVNC's files.
void AddScreenRoutes(http::Routes& routes, core::Cloud& cloud, compute::GuestStreams& streams,
                     const Path& novnc);

}  // namespace tutti::api
