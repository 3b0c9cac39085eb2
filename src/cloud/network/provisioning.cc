#include "cloud/network/provisioning.h"

#include <algorithm>

#include "base/strings.h"

namespace tutti::network {
namespace {

// Every tenant draws on the same private addresses.
constexpr int kShortestTenantPrefix = 20;

template <class... Args>
SubnetVerdict Fault(SubnetFault fault, fmt::format_string<Args...> format, Args&&... args) {
  return {fault, fmt::format(format, std::forward<Args>(args)...)};
}

// The other network may be another tenant's, so only its range is named.
StatusOr<SubnetVerdict> JudgeOverlap(core::Reader& reader, const Cidr& range,
                                     const std::optional<core::Key>& replaced) {
  ASSIGN_OR_RETURN(const std::vector<std::string> taken, reader.ClaimedValues(kProvisioningRangeClaim, ""));
  for (const std::string& text : taken) {
    ASSIGN_OR_RETURN(const Cidr other, Cidr::Parse(text));
    if (!range.Overlaps(other)) continue;
    ASSIGN_OR_RETURN(const std::optional<core::Key> holder, reader.FindClaim(kProvisioningRangeClaim, text));
    if (holder == replaced) continue;
    return Fault(SubnetFault::kOverlap, "{} overlaps {}, which another subnet has on the same wire",
                 range.ToString(), text);
  }
  return SubnetVerdict{};
}

// A network keeps a large range that an administrator gave it, whoever edits it.
StatusOr<SubnetVerdict> JudgeSize(core::Reader& reader, const Cidr& range,
                                  const std::optional<core::Key>& replaced) {
  if (range.prefix() >= kShortestTenantPrefix || reader.caller().administrator) return SubnetVerdict{};
  ASSIGN_OR_RETURN(const std::optional<core::Key> holder,
                   reader.FindClaim(kProvisioningRangeClaim, range.ToString()));
  if (holder && holder == replaced) return SubnetVerdict{};
  return Fault(SubnetFault::kBadNetmask, "{} is larger than a /{}, which only an administrator can take",
               range.ToString(), kShortestTenantPrefix);
}

StatusOr<SubnetVerdict> JudgeRange(core::Reader& reader, const Cidr& range,
                                   const std::optional<core::Key>& replaced) {
  ASSIGN_OR_RETURN(SubnetVerdict overlap, JudgeOverlap(reader, range, replaced));
  if (overlap.fault != SubnetFault::kNone) return overlap;
  for (const char* block : {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"}) {
    if (Cidr::Parse(block)->Contains(range)) return JudgeSize(reader, range, replaced);
  }
  return Fault(SubnetFault::kNotPrivate,
               "{} is not private; choose a range within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16",
               range.ToString());
}

StatusOr<SubnetVerdict> JudgeAgainstHost(const Cidr& range, const Policy& policy) {
  ASSIGN_OR_RETURN(HostView host, policy.look_at_host());
  host.ranges.insert(host.ranges.end(), policy.reserved_ranges.begin(), policy.reserved_ranges.end());
  if (std::ranges::none_of(host.ranges, [&](const Cidr& own) { return own.Overlaps(range); }))
    return SubnetVerdict{.range = range};
  return Fault(SubnetFault::kHasHostAddress, "{} has addresses that the host uses; choose another range",
               range.ToString());
}

SubnetVerdict JudgeGateway(const Cidr& range, const std::string& text) {
  const std::optional<IpAddress> gateway = ParseIpv4(text);
  if (!gateway) return Fault(SubnetFault::kBadGateway, "the gateway {} is no IPv4 address", Quote(text));
  if (*gateway == range.first() || *gateway == range.last()) {
    return Fault(SubnetFault::kBadGateway, "the gateway {} is the network or broadcast address of {}",
                 gateway->ToString(), range.ToString());
  }
  if (range.Contains(*gateway)) return {};
  return Fault(SubnetFault::kGatewayOutside, "the gateway {} is outside {}", gateway->ToString(),
               range.ToString());
}

SubnetVerdict ReadDottedRange(const DottedSubnet& subnet) {
  if (Trim(subnet.network).empty() || Trim(subnet.netmask).empty() || Trim(subnet.gateway).empty())
    return Fault(SubnetFault::kMissingPart, "a subnet needs a network address, a netmask and a gateway");
  const std::optional<IpAddress> address = ParseIpv4(subnet.network);
  if (!address)
    return Fault(SubnetFault::kBadNetwork, "the network {} is no IPv4 address", Quote(subnet.network));
  const std::optional<int> prefix = PrefixOfNetmask(subnet.netmask);
  if (!prefix || *prefix > 30) {
    return Fault(SubnetFault::kBadNetmask, "{} is not a netmask of at most 30 bits, such as 255.255.255.0",
                 Quote(subnet.netmask));
  }
  const Cidr range(*address, *prefix);
  if (range.first() == *address) return {.range = range};
  return Fault(SubnetFault::kBadNetwork, "{} is a host's address; its network's is {}", address->ToString(),
               range.first().ToString());
}

}  // namespace

Status CheckProvisioningNetwork(core::Transaction& txn, const v1::Network& network, const Policy& policy) {
  if (!policy.has_provisioning) {
    return FailedPrecondition(
        "this cloud has no wire for physical machines; the operator names one with --provisioning-interface");
  }
  if (!network.spec().ipv6_cidr().empty())
    return InvalidArgument("a provisioning network is IPv4 only; leave spec.ipv6_cidr out");
  RETURN_IF_ERROR(txn.Guard(kProvisioningRangeClaim));
  ASSIGN_OR_RETURN(const Cidr range, Cidr::Parse(network.spec().ipv4_cidr()));
  ASSIGN_OR_RETURN(SubnetVerdict verdict, JudgeRange(txn, range, core::KeyOf(network)));
  if (verdict.fault == SubnetFault::kNone) {
    ASSIGN_OR_RETURN(verdict, JudgeAgainstHost(range, policy));
  }
  return verdict.fault == SubnetFault::kNone ? OkStatus()
                                             : InvalidArgument("spec.ipv4_cidr {}", verdict.message);
}

DottedSubnet DottedSubnet::Of(const v1::Network& network) {
  const Cidr range = Cidr::Parse(network.spec().ipv4_cidr()).value_or(Cidr());
  return {range.first().ToString(), NetmaskOfPrefix(range.prefix()), network.spec().ipv4_gateway()};
}

StatusOr<SubnetVerdict> JudgeSubnet(core::Reader& reader, const DottedSubnet& subnet,
                                    const std::optional<core::Key>& replaced, const Policy& policy) {
  SubnetVerdict verdict = ReadDottedRange(subnet);
  if (verdict.fault != SubnetFault::kNone) return verdict;
  const Cidr range = verdict.range;
  ASSIGN_OR_RETURN(verdict, JudgeRange(reader, range, replaced));
  if (verdict.fault != SubnetFault::kNone) return verdict;
  if (range.first().bytes().back() != 0) {
    return Fault(SubnetFault::kFirstHostNotOne, "the first host of {} is {}, and must end in .1",
                 range.ToString(), range.first().Plus(1).ToString());
  }
  verdict = JudgeGateway(range, subnet.gateway);
  if (verdict.fault != SubnetFault::kNone) return verdict;
  return JudgeAgainstHost(range, policy);
}

std::optional<int> PrefixOfNetmask(std::string_view netmask) {
  for (int prefix = 0; prefix <= 32; ++prefix) {
    if (NetmaskOfPrefix(prefix) == Trim(netmask)) return prefix;
  }
  return std::nullopt;
}

std::string NetmaskOfPrefix(int prefix) { return Cidr(Cidr().last(), prefix).first().ToString(); }

std::optional<IpAddress> ParseIpv4(std::string_view text) {
  const StatusOr<IpAddress> address = IpAddress::Parse(Trim(text));
  return address.ok() && address->is_v4() ? std::optional(*address) : std::nullopt;
}

}  // namespace tutti::network
