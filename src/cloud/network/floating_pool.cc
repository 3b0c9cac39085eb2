#include "cloud/network/floating_pool.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/network/allocation.h"
#include "cloud/network/provisioning.h"

namespace tutti::network {
namespace {

constexpr const char* kFloatingPoolKey = "network/floating-pool";

int64_t NumberOfIpv4(const IpAddress& address) {
  int64_t number = 0;
  for (const uint8_t byte : address.bytes()) number = number * 256 + byte;
  return number;
}

std::string DigestOfConfiguredPool(const Policy& policy) {
  std::string all;
  for (const IpAddress& address : policy.floating_ips)
    all.append(address.bytes().begin(), address.bytes().end());
  return HexEncode(Sha256(all));
}

StatusOr<std::optional<records::FloatingPool>> FindSetPool(core::Reader& reader, const Policy& policy) {
  ASSIGN_OR_RETURN(std::optional<records::FloatingPool> pool,
                   reader.ReadMessage<records::FloatingPool>(kFloatingPoolKey));
  if (pool && pool->replaced() != DigestOfConfiguredPool(policy)) pool.reset();
  return pool;
}

// Puts the text in canonical form.
StatusOr<IpAddress> SettleIpv4(std::string& text, const char* what) {
  const std::optional<IpAddress> address = ParseIpv4(text);
  if (!address) return InvalidArgument("{} {} is no IPv4 address", what, Quote(text));
  text = address->ToString();
  return *address;
}

// Returns the uplink's subnet.
StatusOr<Cidr> CheckUplinkDescription(records::FloatingPool& pool, const HostView& host) {
  ASSIGN_OR_RETURN(const IpAddress address,
                   SettleIpv4(*pool.mutable_uplink_address(), "the uplink's address"));
  ASSIGN_OR_RETURN(const IpAddress gateway, SettleIpv4(*pool.mutable_uplink_gateway(), "the gateway"));
  const Cidr lan(address, pool.uplink_prefix());
  if (!lan.Contains(gateway))
    return InvalidArgument("the gateway {} is outside {}", gateway.ToString(), lan.ToString());
  const auto uplink = std::ranges::find(host.uplinks, address, &HostView::Uplink::address);
  if (uplink == host.uplinks.end() || uplink->prefix != lan.prefix()) {
    return InvalidArgument("the uplink does not have the address {}/{}; give the one that it has",
                           address.ToString(), lan.prefix());
  }
  if (uplink->gateway && *uplink->gateway != gateway) {
    return InvalidArgument("the uplink's gateway is {}, not {}; Tutti does not change the host's routes",
                           uplink->gateway->ToString(), gateway.ToString());
  }
  return lan;
}

Status CheckPoolAddress(const IpAddress& address, const Cidr& lan, const IpAddress& gateway,
                        const HostView& host) {
  if (!lan.Contains(address) || address == lan.first() || address == lan.last()) {
    return InvalidArgument("the pool includes {}, which is no usable address of {}", address.ToString(),
                           lan.ToString());
  }
  if (address != gateway && !host.vital.contains(address)) return OkStatus();
  return InvalidArgument("the pool includes {}, which the host, a gateway or a resolver has",
                         address.ToString());
}

}  // namespace

StatusOr<FloatingPool> FloatingPool::Load(core::Reader& reader, const Policy& policy) {
  ASSIGN_OR_RETURN(const std::optional<records::FloatingPool> set, FindSetPool(reader, policy));
  FloatingPool pool;
  if (!set) {
    pool.addresses_ = policy.floating_ips;
    return pool;
  }
  ASSIGN_OR_RETURN(pool.addresses_, ParseAddressPool({set->first() + "-" + set->last()}));
  ASSIGN_OR_RETURN(const IpAddress public_first, IpAddress::Parse(set->public_first()));
  pool.public_offset_ = NumberOfIpv4(public_first) - NumberOfIpv4(pool.addresses_.front());
  return pool;
}

bool FloatingPool::Contains(const IpAddress& address) const {
  return std::ranges::binary_search(addresses_, address);
}

StatusOr<std::vector<IpAddress>> FloatingPool::FreeAddresses(core::Reader& reader) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> taken, reader.ClaimedValues(kFloatingAddressClaim, ""));
  const std::set<std::string> lookup(taken.begin(), taken.end());
  std::vector<IpAddress> free = addresses_;
  std::erase_if(free, [&](const IpAddress& address) { return lookup.contains(address.ToString()); });
  return free;
}

IpAddress FloatingPool::PublicOf(const IpAddress& address) const {
  return Contains(address) ? address.Plus(public_offset_) : address;
}

std::optional<IpAddress> FloatingPool::FromPublic(const IpAddress& public_address) const {
  const IpAddress address = public_address.Plus(-public_offset_);
  return Contains(address) ? std::optional(address) : std::nullopt;
}

StatusOr<records::FloatingPool> DescribeFloatingPool(core::Reader& reader, const Policy& policy) {
  ASSIGN_OR_RETURN(std::optional<records::FloatingPool> set, FindSetPool(reader, policy));
  if (set) return *std::move(set);
  if (policy.floating_ips.empty())
    return NotFound(
        "this cloud has no pool of floating IPs; an administrator sets one, or --floating-ips does");
  records::FloatingPool pool;
  pool.set_first(policy.floating_ips.front().ToString());
  pool.set_last(policy.floating_ips.back().ToString());
  pool.set_public_first(pool.first());
  ASSIGN_OR_RETURN(const HostView host, policy.look_at_host());
  if (host.uplinks.empty()) return pool;
  const HostView::Uplink& uplink = host.uplinks.front();
  pool.set_uplink_address(uplink.address.ToString());
  pool.set_uplink_prefix(uplink.prefix);
  if (uplink.gateway) pool.set_uplink_gateway(uplink.gateway->ToString());
  return pool;
}

Status SetFloatingPool(core::Transaction& txn, records::FloatingPool pool, const std::string& public_last,
                       const Policy& policy) {
  RETURN_IF_ERROR(txn.caller().RequireAdministrator("set the pool of floating IPs"));
  if (!policy.has_uplink)
    return FailedPrecondition("a pool of floating IPs needs an --uplink other than none");
  ASSIGN_OR_RETURN(const HostView host, policy.look_at_host());
  ASSIGN_OR_RETURN(const Cidr lan, CheckUplinkDescription(pool, host));
  ASSIGN_OR_RETURN(const IpAddress gateway, IpAddress::Parse(pool.uplink_gateway()));
  std::string public_end = public_last;
  RETURN_IF_ERROR(SettleIpv4(*pool.mutable_first(), "the pool's start"));
  RETURN_IF_ERROR(SettleIpv4(*pool.mutable_last(), "the pool's end"));
  RETURN_IF_ERROR(SettleIpv4(*pool.mutable_public_first(), "the public range's start"));
  RETURN_IF_ERROR(SettleIpv4(public_end, "the public range's end"));
  const std::string span = pool.first() + "-" + pool.last();
  ASSIGN_OR_RETURN(const std::vector<IpAddress> own, ParseAddressPool({span}));
  ASSIGN_OR_RETURN(const std::vector<IpAddress> seen,
                   ParseAddressPool({pool.public_first() + "-" + public_end}));
  if (own.size() != seen.size()) {
    return InvalidArgument("the pool has {} addresses and the public range {}; they must be equally long",
                           own.size(), seen.size());
  }
  for (const IpAddress& address : own) RETURN_IF_ERROR(CheckPoolAddress(address, lan, gateway, host));
  pool.set_replaced(DigestOfConfiguredPool(policy));
  txn.Put(kFloatingPoolKey, pool);
  txn.Audit(core::KeyFor<v1::Project>("", core::kDefaultProject), "set-floating-ips", span);
  return OkStatus();
}

StatusOr<bool> IsFloatingAddressFree(core::Reader& reader, const IpAddress& address) {
  return IsUnclaimed(reader, kFloatingAddressClaim, address.ToString());
}

}  // namespace tutti::network
