#include "drivers/net/flows.h"

#include <netinet/in.h>
// The kernel's headers must come after the C library's.
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <linux/netlink.h>

#include <algorithm>
#include <cerrno>

#include "drivers/net/netlink.h"

namespace tutti::net {
namespace {

NetlinkRequest ConntrackRequest(int message, int flags) {
  return {NFNL_SUBSYS_CTNETLINK << 8 | message, flags, nfgenmsg{.nfgen_family = AF_INET}};
}

Flow::Direction ParseDirection(const Attributes& tuple) {
  const Attributes addresses = tuple.Nested(CTA_TUPLE_IP);
  const Attributes ports = tuple.Nested(CTA_TUPLE_PROTO);
  return {IpAddress::FromBytes(addresses[CTA_IP_V4_SRC]), IpAddress::FromBytes(addresses[CTA_IP_V4_DST]),
          ntohs(ReadAs<uint16_t>(ports[CTA_PROTO_SRC_PORT])),
          ntohs(ReadAs<uint16_t>(ports[CTA_PROTO_DST_PORT]))};
}

Flow ParseFlow(const Attributes& entry) {
  const Attributes original = entry.Nested(CTA_TUPLE_ORIG);
  Flow flow{.original = ParseDirection(original), .reply = ParseDirection(entry.Nested(CTA_TUPLE_REPLY))};
  const auto protocol = ReadAs<uint8_t>(original.Nested(CTA_TUPLE_PROTO)[CTA_PROTO_NUM]);
  if (protocol == IPPROTO_TCP) flow.protocol = Protocol::kTcp;
  if (protocol == IPPROTO_UDP) flow.protocol = Protocol::kUdp;
  return flow;
}

bool Binds(const NatPlan& nat, const IpAddress& floating_ip, const IpAddress& target) {
  return std::ranges::any_of(nat.floating_ips, [&](const FloatingIpPlan& floating) {
    return floating.address == floating_ip && floating.target == target;
  });
}

}  // namespace

Status ForgetFlows(const Namespace& where, const std::function<bool(const Flow&)>& is_stale) {
  ASSIGN_OR_RETURN(Netlink netlink, Netlink::Open(where, NETLINK_NETFILTER));
  std::vector<NetlinkRequest> deletions;
  NetlinkRequest dump = ConntrackRequest(IPCTNL_MSG_CT_GET, NLM_F_DUMP);
  RETURN_IF_ERROR(netlink.Call(dump, "listing tracked connections", {}, [&](Bytes reply) {
    const Attributes entry(reply.subspan(sizeof(nfgenmsg)));
    // Without a tuple, a deletion would mean every flow.
    if (entry[CTA_TUPLE_ORIG].empty() || !is_stale(ParseFlow(entry))) return;
    NetlinkRequest& deletion = deletions.emplace_back(ConntrackRequest(IPCTNL_MSG_CT_DELETE, 0));
    deletion.Put(CTA_TUPLE_ORIG | NLA_F_NESTED, entry[CTA_TUPLE_ORIG]);
  }));
  for (NetlinkRequest& deletion : deletions) {
    RETURN_IF_ERROR(netlink.Call(deletion, "forgetting a tracked connection", {ENOENT}));
  }
  return OkStatus();
}

bool IsStaleInRouter(const Flow& flow, const NatPlan& nat, const IpAddress& transit) {
  const auto& [protocol, original, reply] = flow;
  const bool came_in = reply.source != original.destination;
  if (!came_in) {
    // Flows that left from the shared address may go on after their guest gets a floating IP.
    const bool left_from_floating_ip = reply.destination != original.source && reply.destination != transit;
    return left_from_floating_ip && !Binds(nat, reply.destination, original.source);
  }
  for (const ForwardPlan& forward : nat.forwards) {
    if (forward.protocol == protocol && forward.external_port == original.destination_port &&
        forward.floating_ip.value_or(transit) == original.destination) {
      return forward.target != reply.source || forward.target_port != reply.source_port;
    }
  }
  const auto shuts_out = [&](const FloatingIpPlan& floating) {
    return floating.forwards_only && floating.address == flow.original.destination;
  };
  if (protocol != Protocol::kAny && std::ranges::any_of(nat.floating_ips, shuts_out)) return true;
  return !Binds(nat, original.destination, reply.source) || reply.source_port != original.destination_port;
}

}  // namespace tutti::net
