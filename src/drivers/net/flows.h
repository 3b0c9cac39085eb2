// The kernel translates a flow by the rules that held at its first packet, and a busy UDP flow never ends.
// So after a change of translation, the flows that disagree with the new rules must be forgotten.
#pragma once

#include <functional>

#include "base/address.h"
#include "drivers/net/netlink.h"
#include "drivers/net/netns.h"
#include "drivers/net/plan.h"

namespace tutti::net {

// An IPv4 flow that the kernel tracks.
struct Flow {
  struct Direction {
    IpAddress source;
    IpAddress destination;
    uint16_t source_port = 0;
    uint16_t destination_port = 0;
  };

  Protocol protocol = Protocol::kAny;  // kAny for all but TCP and UDP.
  Direction original;                  // As its first packet came.
  Direction reply;                     // As the answer is expected, so after translation.
};

// These read one entry of the kernel's dump. The second takes IPv6 too.
Flow ParseFlow(const Attributes& entry);
bool FlowInvolves(const Attributes& entry, const PortPlan& port);

Status ForgetFlows(const Namespace& where, const std::function<bool(const Flow&)>& is_stale);

// See Driver.
StatusOr<std::vector<std::string>> ExportFlowsOf(const Namespace& where, const PortPlan& port);
Status ImportFlowsInto(const Namespace& where, const std::vector<std::string>& flows);

// The requests that replace this host's idea of one flow with what another host has exported.
struct FlowImport {
  NetlinkRequest deletion;
  NetlinkRequest creation;
};
StatusOr<FlowImport> PrepareFlowImport(Bytes flow);

// Whether a router with this plan, and `transit` as its outer address, would not translate the flow so.
bool IsStaleInRouter(const Flow& flow, const NatPlan& nat, const IpAddress& transit);

}  // namespace tutti::net
