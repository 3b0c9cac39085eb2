#include "api/hcc/flute/flute.h"

#include "api/hcc/flute/methods.h"

namespace tutti::api::hcc {

void AddFluteMethods(MethodTable& table, metal::LiveBmcs& bmcs) {
  Service flute(table, "RpcFlute.Flute", kFlute);
  AddNodeRecordMethods(flute, table, bmcs);
  AddNodeDetailMethods(flute);
  AddNodePowerMethods(flute, table.cloud(), bmcs);
}

}  // namespace tutti::api::hcc
