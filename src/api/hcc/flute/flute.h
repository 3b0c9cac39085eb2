// HCloud-Classic's Flute (nodes) and Scheduler.
#pragma once

#include "api/transport/method_table.h"
#include "cloud/metal/live_bmcs.h"

namespace tutti::api::hcc {

void AddFluteMethods(MethodTable& table, metal::LiveBmcs& bmcs);
void AddSchedulerMethods(MethodTable& table);

}  // namespace tutti::api::hcc
