#pragma once

#include "api/transport/method_table.h"
#include "base/event_loop.h"
#include "cloud/servers/dial.h"

namespace tutti::api {

void AddServerMethods(MethodTable& table, servers::Dial dial, EventLoop& loop);

}  // namespace tutti::api
