#include "drivers/net/flows.h"

#include <netinet/in.h>
// The kernel's headers must come after the C library's.
#include <linux/netfilter/nf_conntrack_tcp.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <linux/netlink.h>

#include <algorithm>
#include <cerrno>

#include "drivers/net/layout.h"

namespace tutti::net {
namespace {

// At about 250 bytes each, they fit one message between daemons.
constexpr size_t kMostExportedFlows = 40'000;
constexpr size_t kLongestTuple = 256;

NetlinkRequest ConntrackRequest(int message, int flags, uint8_t family = AF_INET) {
  return {NFNL_SUBSYS_CTNETLINK << 8 | message, flags, nfgenmsg{.nfgen_family = family}};
}

Flow::Direction ParseDirection(const Attributes& tuple) {
  const Attributes addresses = tuple.Nested(CTA_TUPLE_IP);
  const Attributes ports = tuple.Nested(CTA_TUPLE_PROTO);
  return {IpAddress::FromBytes(addresses[CTA_IP_V4_SRC]), IpAddress::FromBytes(addresses[CTA_IP_V4_DST]),
          ntohs(ReadAs<uint16_t>(ports[CTA_PROTO_SRC_PORT])),
          ntohs(ReadAs<uint16_t>(ports[CTA_PROTO_DST_PORT]))};
}

bool Binds(const NatPlan& nat, const IpAddress& floating_ip, const IpAddress& target) {
  return std::ranges::any_of(nat.floating_ips, [&](const FloatingIpPlan& floating) {
    return floating.address == floating_ip && floating.target == target;
  });
}

bool MayUse(const PortPlan& port, const IpAddress& address) {
  const IpAddress derived = LinkLocalOf(port.mac);
  return std::ranges::count(port.addresses, address) > 0 || std::ranges::count(port.leases, address) > 0 ||
         std::ranges::any_of(port.allowed_addresses,
                             [&](const Cidr& range) { return range.Contains(address); }) ||
         (address.is_v6() && std::ranges::equal(address.bytes().last(8), derived.bytes().last(8)));
}

// The kernel does not tell a connection's windows, so the copy must not check them.
void PutTcpState(NetlinkRequest& request, Bytes state) {
  const std::array<uint8_t, 2> flags_and_mask = {IP_CT_TCP_FLAG_BE_LIBERAL, IP_CT_TCP_FLAG_BE_LIBERAL};
  const auto describe = [&] {
    request.Put(CTA_PROTOINFO_TCP_STATE, state);
    request.Put(CTA_PROTOINFO_TCP_FLAGS_ORIGINAL, flags_and_mask);
    request.Put(CTA_PROTOINFO_TCP_FLAGS_REPLY, flags_and_mask);
  };
  request.Nest(CTA_PROTOINFO, [&] { request.Nest(CTA_PROTOINFO_TCP, describe); });
}

Status ImportFlow(Netlink& netlink, Bytes flow) {
  ASSIGN_OR_RETURN(FlowImport requests, PrepareFlowImport(flow));
  // This host may have picked the flow up in the middle, and taken the wrong side for the one that opened
  // it. A busy flow can do so again between the two calls.
  bool created = false;
  for (int attempt = 0; attempt < 5 && !created; ++attempt) {
    RETURN_IF_ERROR(netlink.Call(requests.deletion, "forgetting a tracked connection", {ENOENT}));
    ASSIGN_OR_RETURN(created, netlink.Call(requests.creation, "adding a tracked connection", {EEXIST}));
  }
  return OkStatus();
}

}  // namespace

Flow ParseFlow(const Attributes& entry) {
  const Attributes original = entry.Nested(CTA_TUPLE_ORIG);
  Flow flow{.original = ParseDirection(original), .reply = ParseDirection(entry.Nested(CTA_TUPLE_REPLY))};
  const auto protocol = ReadAs<uint8_t>(original.Nested(CTA_TUPLE_PROTO)[CTA_PROTO_NUM]);
  if (protocol == IPPROTO_TCP) flow.protocol = Protocol::kTcp;
  if (protocol == IPPROTO_UDP) flow.protocol = Protocol::kUdp;
  return flow;
}

bool FlowInvolves(const Attributes& entry, const PortPlan& port) {
  const Attributes addresses = entry.Nested(CTA_TUPLE_ORIG).Nested(CTA_TUPLE_IP);
  return std::ranges::any_of(
      std::array{CTA_IP_V4_SRC, CTA_IP_V4_DST, CTA_IP_V6_SRC, CTA_IP_V6_DST},
      [&](int end) { return !addresses[end].empty() && MayUse(port, IpAddress::FromBytes(addresses[end])); });
}

StatusOr<std::vector<std::string>> ExportFlowsOf(const Namespace& where, const PortPlan& port) {
  ASSIGN_OR_RETURN(Netlink netlink, Netlink::Open(where, NETLINK_NETFILTER));
  std::vector<std::string> flows;
  NetlinkRequest dump = ConntrackRequest(IPCTNL_MSG_CT_GET, NLM_F_DUMP, AF_UNSPEC);
  RETURN_IF_ERROR(netlink.Call(dump, "listing tracked connections", {}, [&](Bytes reply) {
    if (flows.size() < kMostExportedFlows && FlowInvolves(AttributesAfter<nfgenmsg>(reply), port))
      flows.emplace_back(reply.begin(), reply.end());
  }));
  return flows;
}

StatusOr<FlowImport> PrepareFlowImport(Bytes flow) {
  const Attributes entry = AttributesAfter<nfgenmsg>(flow);
  const auto is_tuple = [&](int type) { return !entry[type].empty() && entry[type].size() <= kLongestTuple; };
  if (!is_tuple(CTA_TUPLE_ORIG) || !is_tuple(CTA_TUPLE_REPLY))
    return InvalidArgument("a connection that another host sent is malformed");
  const uint8_t family = ReadAs<nfgenmsg>(flow).nfgen_family;
  NetlinkRequest deletion = ConntrackRequest(IPCTNL_MSG_CT_DELETE, 0, family);
  deletion.Put(CTA_TUPLE_ORIG | NLA_F_NESTED, entry[CTA_TUPLE_ORIG]);
  NetlinkRequest creation = ConntrackRequest(IPCTNL_MSG_CT_NEW, NLM_F_CREATE | NLM_F_EXCL, family);
  creation.Put(CTA_TUPLE_ORIG | NLA_F_NESTED, entry[CTA_TUPLE_ORIG]);
  creation.Put(CTA_TUPLE_REPLY | NLA_F_NESTED, entry[CTA_TUPLE_REPLY]);
  creation.PutU32(CTA_TIMEOUT, ReadAs<uint32_t>(entry[CTA_TIMEOUT]));
  const Bytes state = entry.Nested(CTA_PROTOINFO).Nested(CTA_PROTOINFO_TCP)[CTA_PROTOINFO_TCP_STATE];
  if (state.size() == 1) PutTcpState(creation, state);
  return FlowImport{std::move(deletion), std::move(creation)};
}

Status ImportFlowsInto(const Namespace& where, const std::vector<std::string>& flows) {
  ASSIGN_OR_RETURN(Netlink netlink, Netlink::Open(where, NETLINK_NETFILTER));
  for (const std::string& flow : flows)
    RETURN_IF_ERROR(ImportFlow(netlink, {reinterpret_cast<const uint8_t*>(flow.data()), flow.size()}));
  return OkStatus();
}

Status ForgetFlows(const Namespace& where, const std::function<bool(const Flow&)>& is_stale) {
  ASSIGN_OR_RETURN(Netlink netlink, Netlink::Open(where, NETLINK_NETFILTER));
  std::vector<NetlinkRequest> deletions;
  NetlinkRequest dump = ConntrackRequest(IPCTNL_MSG_CT_GET, NLM_F_DUMP);
  RETURN_IF_ERROR(netlink.Call(dump, "listing tracked connections", {}, [&](Bytes reply) {
    const Attributes entry = AttributesAfter<nfgenmsg>(reply);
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
