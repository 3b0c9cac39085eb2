#pragma once

#include "api/hcc/service.h"
#include "cloud/metal/live_bmcs.h"

namespace tutti::api::hcc {

// Flute's methods, by subject.
void AddNodeRecordMethods(Service& flute, MethodTable& table, metal::LiveBmcs& bmcs);
void AddNodeDetailMethods(Service& flute);
void AddNodePowerMethods(Service& flute, core::Cloud& cloud, metal::LiveBmcs& bmcs);

}  // namespace tutti::api::hcc
