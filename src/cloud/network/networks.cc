#include "cloud/network/networks.h"

#include "base/interface_name.h"
#include "base/strings.h"
#include "cloud/network/edge.h"
#include "cloud/network/kinds.h"

namespace tutti::network {
namespace {

constexpr int kDefaultMtu = 1500;
constexpr int kLargestMtu = 9000;
// Leaves room for two names of 63 characters within the 253 of a whole DNS name.
constexpr size_t kLongestDomain = 125;

struct RangeLimits {
  const char* name;  // The start of its fields' names.
  int bits;
  int shortest_prefix;
  int longest_prefix;
};

constexpr RangeLimits kIpv4Limits{"ipv4", 32, 8, 30};
constexpr RangeLimits kIpv6Limits{"ipv6", 128, 64, 126};

Status CheckRangeIsOrdinary(const Cidr& range, const std::string& field, const Policy& policy) {
  std::vector<Cidr> reserved = policy.reserved_ranges;
  for (const char* special :
       {"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/8", "fe80::/10", "ff00::/8"}) {
    reserved.push_back(*Cidr::Parse(special));
  }
  for (const Cidr& other : reserved) {
    if (!range.Overlaps(other)) continue;
    return InvalidArgument("{} {} overlaps {}, which is reserved; choose a private range such as {}", field,
                           range.ToString(), other.ToString(),
                           range.first().is_v4() ? "10.0.0.0/24" : "fd00:1::/64");
  }
  return OkStatus();
}

Status PrepareRange(const RangeLimits& limits, const Policy& policy, std::string& cidr,
                    std::string& gateway) {
  const std::string field = fmt::format("spec.{}_cidr", limits.name);
  const std::string gateway_field = fmt::format("spec.{}_gateway", limits.name);
  if (cidr.empty())
    return gateway.empty() ? OkStatus() : InvalidArgument("{} needs {}", gateway_field, field);
  ASSIGN_OR_RETURN(const Cidr range, Annotate(Cidr::Parse(Trim(cidr)), field));
  if (range.first().bits() != limits.bits)
    return InvalidArgument("{} {} is a range of the other family", field, range.ToString());
  if (range.prefix() < limits.shortest_prefix || range.prefix() > limits.longest_prefix) {
    return InvalidArgument("{} {} must have a prefix from /{} to /{}", field, range.ToString(),
                           limits.shortest_prefix, limits.longest_prefix);
  }
  RETURN_IF_ERROR(CheckRangeIsOrdinary(range, field, policy));
  const UsableAddresses usable(range);
  ASSIGN_OR_RETURN(const IpAddress router,
                   gateway.empty() ? usable.first : usable.Parse(gateway, gateway_field));
  cidr = range.ToString();
  gateway = router.ToString();
  return OkStatus();
}

Status PrepareAddressing(v1::NetworkSpec& spec, const Policy& policy) {
  if (spec.ipv4_cidr().empty() && spec.ipv6_cidr().empty())
    spec.set_ipv4_cidr(policy.default_range.ToString());
  RETURN_IF_ERROR(PrepareRange(kIpv4Limits, policy, *spec.mutable_ipv4_cidr(), *spec.mutable_ipv4_gateway()));
  RETURN_IF_ERROR(PrepareRange(kIpv6Limits, policy, *spec.mutable_ipv6_cidr(), *spec.mutable_ipv6_gateway()));
  if (spec.mtu() == 0) spec.set_mtu(kDefaultMtu);
  const int smallest = spec.ipv6_cidr().empty() ? 576 : 1280;
  if (spec.mtu() < smallest || spec.mtu() > kLargestMtu) {
    return InvalidArgument("spec.mtu is {}, and must be from {} to {}", spec.mtu(), smallest, kLargestMtu);
  }
  return OkStatus();
}

Status PrepareDnsDomain(v1::NetworkSpec& spec) {
  std::string domain = spec.dns_domain().empty() ? "internal" : ToLower(spec.dns_domain());
  if (domain.size() > 1 && domain.ends_with('.')) domain.pop_back();
  if (domain.size() > kLongestDomain)
    return InvalidArgument("spec.dns_domain is longer than {} characters", kLongestDomain);
  for (const std::string& label : Split(domain, '.'))
    RETURN_IF_ERROR(core::CheckName(label, "each part of spec.dns_domain"));
  spec.set_dns_domain(domain);
  return OkStatus();
}

Status CheckExternalNetwork(const v1::NetworkSpec& spec) {
  RETURN_IF_ERROR(Annotate(CheckInterfaceName(spec.bridge()), "spec.bridge"));
  v1::NetworkSpec rest = spec;
  rest.clear_bridge();
  rest.clear_shared();
  if (rest.ByteSizeLong() == 0) return OkStatus();
  return InvalidArgument(
      "a network on spec.bridge gets its addresses, MTU and DNS from that LAN, and cannot be isolated; leave "
      "those fields out");
}

Status CheckNothingLeadsIn(core::Transaction& txn, const core::Key& network) {
  ASSIGN_OR_RETURN(std::vector<core::Key> ways_in, ForwardsInto(txn, network));
  ASSIGN_OR_RETURN(const std::vector<core::Key> floating_ips, txn.HolderKeys(network, "floating-ip"));
  if (ways_in.empty() && floating_ips.empty()) return OkStatus();
  return FailedPrecondition(
      "{} cannot be isolated while {} floating IPs and {} port forwards lead to it; remove them first",
      network.ToString(), floating_ips.size(), ways_in.size());
}

Status KeepRange(const v1::NetworkSpec& before, v1::NetworkSpec& spec) {
  if (spec.ipv4_cidr().empty()) spec.set_ipv4_cidr(before.ipv4_cidr());
  if (spec.ipv4_gateway().empty()) spec.set_ipv4_gateway(before.ipv4_gateway());
  const bool same_range = spec.ipv4_cidr() == before.ipv4_cidr();
  if (same_range && spec.ipv4_gateway() == before.ipv4_gateway()) return OkStatus();
  return InvalidArgument("spec.ipv4_{} cannot be changed after creation; create a new network instead",
                         same_range ? "gateway" : "cidr");
}

Status PrepareNetwork(core::Change<v1::Network>& change, const Policy& policy) {
  v1::NetworkSpec& spec = *change.after.mutable_spec();
  v1::NetworkStatus& status = *change.after.mutable_status();
  if (change.before != nullptr) RETURN_IF_ERROR(KeepRange(change.before->spec(), spec));
  if (!spec.bridge().empty()) {
    status.set_has_uplink(true);
    return CheckExternalNetwork(spec);
  }
  if (change.before == nullptr) {
    RETURN_IF_ERROR(PrepareAddressing(spec, policy));
  } else if (spec.isolated() && !change.before->spec().isolated()) {
    RETURN_IF_ERROR(CheckNothingLeadsIn(change.txn, core::KeyOf(change.after)));
  }
  // Known already, so that whoever launches a guest can be told at once.
  status.set_has_uplink(policy.has_uplink && !spec.isolated() && !status.host().empty());
  status.set_mtu(spec.mtu());
  return PrepareDnsDomain(spec);
}

}  // namespace

core::KindRules<v1::Network> NetworkRules(const Policy& policy) {
  return {
      .reconciled = true,
      .prepare = [&policy](core::Change<v1::Network>& change) { return PrepareNetwork(change, policy); },
      .on_drop =
          [](core::Transaction& txn, const v1::Network& network, const core::PrivatePart&) {
            txn.Erase(AddressCursor(network, false));
            txn.Erase(AddressCursor(network, true));
            return OkStatus();
          },
      .shared = [](const v1::Network& network) { return network.spec().shared(); },
  };
}

StatusOr<v1::Network> EnsureDefaultNetwork(core::Transaction& txn, std::string_view project) {
  ASSIGN_OR_RETURN(std::optional<v1::Network> found, txn.Find<v1::Network>(project, kDefaultNetwork));
  if (found) return *std::move(found);
  v1::Network network;
  network.mutable_metadata()->set_project(std::string(project));
  network.mutable_metadata()->set_name(std::string(kDefaultNetwork));
  return txn.Create(network);
}

StatusOr<v1::Network> NetworkOf(core::Reader& reader, const v1::Port& port) {
  return reader.AsSystem([&] { return reader.Get<v1::Network>(NetworkKeyOf(port)); });
}

// The first address names the range, and the last one of an IPv4 range is for broadcasts.
UsableAddresses::UsableAddresses(const Cidr& range)
    : first(range.first().Plus(1)), count(range.size() - (first.is_v4() ? 2 : 1)), range_(range) {}

StatusOr<IpAddress> UsableAddresses::Parse(std::string_view text, std::string_view field) const {
  ASSIGN_OR_RETURN(const IpAddress address, Annotate(IpAddress::Parse(Trim(text)), field));
  const IpAddress last = first.is_v4() ? range_.last().Plus(-1) : range_.last();
  if (first <= address && address <= last) return address;
  return InvalidArgument("{} {} is outside the usable addresses of {}, which are {} to {}", field,
                         address.ToString(), range_.ToString(), first.ToString(), last.ToString());
}

std::string AddressCursor(const v1::Network& network, bool ipv6) {
  return fmt::format("network/next-{}/{}", ipv6 ? "ipv6" : "ipv4", network.metadata().uid());
}

}  // namespace tutti::network
