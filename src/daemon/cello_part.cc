#include "daemon/cello_part.h"

#include "api/hcc/agent/tuba_and_viola.h"
#include "live/storage/await.h"

namespace tutti::daemon {

Status CelloPart::Wire(Wiring& wiring) {
  const auto await = [&cloud = wiring.cloud](const core::Key& key, const auto& condition) {
    return live::AwaitResource(cloud, key, 20s, condition);  // The original's clients give up after 30.
  };
  services_.emplace(api::hcc::cello::Services{storage_.pool_gauge(), await, volume_waiters_});
  api::hcc::cello::AddMethods(wiring.methods, *services_);
  api::hcc::AddTubaAndViola(wiring.methods, iscsi_.agents(), node_waiters_);
  return OkStatus();
}

void CelloPart::Stop() {
  volume_waiters_.Stop();
  node_waiters_.Stop();
}

}  // namespace tutti::daemon
