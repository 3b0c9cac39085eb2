#include "daemon/metal_part.h"

#include "api/hcc/flute/flute.h"
#include "api/native/node_methods.h"
#include "cloud/hosts/assignment.h"
#include "daemon/settings/values.h"
#include "reconcile/metal/node_reconciler.h"

namespace tutti::daemon {

struct MetalPart::Services {
  Services(Wiring& wiring, agent::Agents& agents, reconcile::NodeSettings settings)
      : reconciler(wiring.cloud, wiring.reconcilers, connector, agents, std::move(settings)) {}

  bmc::NetworkConnector connector;
  reconcile::NodeReconciler reconciler;
};

MetalPart::MetalPart(IscsiPart& iscsi) : iscsi_(iscsi) {}
MetalPart::~MetalPart() = default;

void MetalPart::DeclareFlags(Flags& flags) {
  flags.Add("bmc-poll-interval", poll_interval_, "How often each node's power is read.");
  flags.Add("node-shutdown-grace", shutdown_grace_,
            "How long a node has to shut down before its power is cut.");
  flags.Add("inspection-image", inspection_image_,
            "The server image that nodes of unknown hardware boot, to be inspected: NAME or PROJECT/NAME.");
  flags.Add("inspection-range", inspection_range_,
            "Private IPv4 addresses, of which each inspection takes eight.");
  flags.Add("inspection-timeout", inspection_timeout_, "How long a node has to boot the inspection image.");
}

Status MetalPart::Wire(Wiring& wiring) {
  if (poll_interval_ < 100ms || poll_interval_ > 1h)
    return InvalidArgument("--bmc-poll-interval must be between 100ms and 1h");
  // The operations that these are parts of have 5 and 30 minutes.
  if (shutdown_grace_ > 4min) return InvalidArgument("--node-shutdown-grace can be at most 4m");
  if (inspection_timeout_ > 25min) return InvalidArgument("--inspection-timeout can be at most 25m");
  ASSIGN_OR_RETURN(const Cidr range,
                   Annotate(ParseIpv4Range(inspection_range_, 8, 29), "--inspection-range"));
  metal::RegisterKinds(wiring.cloud.kinds());
  services_ = std::make_unique<Services>(
      wiring, iscsi_.agents(),
      reconcile::NodeSettings{
          poll_interval_, shutdown_grace_, {inspection_image_, range, inspection_timeout_}});
  wiring.fleet.AddRescuer(hosts::TakeOver(wiring.cloud, v1::Node::descriptor()));
  api::AddNodeMethods(wiring.methods);
  api::hcc::AddFluteMethods(wiring.methods, services_->reconciler.live_bmcs());
  api::hcc::AddSchedulerMethods(wiring.methods);
  return OkStatus();
}

void MetalPart::Stop() {
  if (services_) services_->reconciler.Stop();
}

}  // namespace tutti::daemon
