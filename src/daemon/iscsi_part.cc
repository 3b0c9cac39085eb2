#include "daemon/iscsi_part.h"

#include "api/native/standard_methods.h"
#include "cloud/iscsi/targets.h"
#include "drivers/iscsi/tgt_driver.h"
#include "drivers/net/router_access.h"
#include "live/agents/grpc_agents.h"
#include "reconcile/iscsi/target_reconciler.h"

namespace tutti::daemon {

struct IscsiPart::Services {
  Services(Wiring& wiring, NetworkPart& network)
      : driver(iscsi::MakeTgtDriver(
            wiring.data_dir / "iscsi",
            std::bind_front(&net::RouterAccess::OpenRouterNamespace, &network.router_access()), wiring.loop)),
        reconciler(*driver),
        agents(live::MakeGrpcAgents(network.guest_access())) {}

  std::unique_ptr<iscsi::Driver> driver;
  reconcile::IscsiTargetReconciler reconciler;
  std::unique_ptr<agent::Agents> agents;
};

IscsiPart::IscsiPart(NetworkPart& network) : network_(network) {}
IscsiPart::~IscsiPart() = default;

Status IscsiPart::Wire(Wiring& wiring) {
  services_ = std::make_unique<Services>(wiring, network_);
  wiring.cloud.kinds().Add(iscsi::TargetRules());
  wiring.reconcilers.Add(services_->reconciler);
  api::AddStandardMethods<v1::IscsiTarget>(wiring.methods);
  return OkStatus();
}

agent::Agents& IscsiPart::agents() { return *services_->agents; }

}  // namespace tutti::daemon
