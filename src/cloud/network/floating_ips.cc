// An address is routed to one network, so a floating IP's port and the ports of its forwards all share that.
#include "base/strings.h"
#include "cloud/network/allocation.h"
#include "cloud/network/edge.h"
#include "cloud/network/floating_pool.h"
#include "cloud/network/kinds.h"
#include "cloud/network/networks.h"

namespace tutti::network {
namespace {

constexpr const char* kFloatingPortClaim = "floating-ip.port";

StatusOr<IpAddress> ChooseFloatingAddress(core::Transaction& txn, const std::string& wanted,
                                          const Policy& policy) {
  ASSIGN_OR_RETURN(const FloatingPool current, FloatingPool::Load(txn, policy));
  const std::vector<IpAddress>& pool = current.addresses();
  if (pool.empty()) {
    return FailedPrecondition(
        "this cloud has no pool of floating IPs; the operator sets one with --floating-ips, and port "
        "forwards work without");
  }
  if (!wanted.empty()) {
    ASSIGN_OR_RETURN(const IpAddress address, Annotate(IpAddress::Parse(Trim(wanted)), "spec.address"));
    if (current.Contains(address)) return address;
    return InvalidArgument("spec.address {} is not in the operator's pool; leave it blank to get one that is",
                           address.ToString());
  }
  const auto is_free = [&](int64_t place) { return IsFloatingAddressFree(txn, pool[place]); };
  ASSIGN_OR_RETURN(const std::optional<int64_t> place,
                   NextFreePlace(txn, "network/next-floating-ip", std::ssize(pool), is_free));
  if (place) return pool[*place];
  return ResourceExhausted("all {} floating IPs of the pool are taken; delete one, or use a port forward",
                           pool.size());
}

// Makes spec.network agree with spec.port.
Status FollowPort(core::Change<v1::FloatingIp>& change) {
  v1::FloatingIpSpec& spec = *change.after.mutable_spec();
  if (spec.port().empty()) return OkStatus();
  const std::string& project = change.after.metadata().project();
  ASSIGN_OR_RETURN(const v1::Port port,
                   change.txn.Get<v1::Port>(core::ReferencedKey<v1::Port>(project, spec.port())));
  const core::Key network = NetworkKeyOf(port);
  const bool named = !spec.network().empty() &&
                     (change.before == nullptr || change.before->spec().network() != spec.network());
  if (named && core::ReferencedKey<v1::Network>(project, spec.network()) != network) {
    return InvalidArgument("spec.port is on {}, not on spec.network {}", network.ToString(), spec.network());
  }
  spec.set_network(ReferenceFrom(project, network));
  return OkStatus();
}

Status CheckMove(core::Transaction& txn, const v1::FloatingIp& floating, const Policy& policy) {
  ASSIGN_OR_RETURN(const std::vector<v1::PortForward> forwards,
                   txn.Holders<v1::PortForward>(core::KeyOf(floating)));
  for (const v1::PortForward& forward : forwards) {
    if (core::IsDeleting(forward)) continue;
    return FailedPrecondition("it cannot leave its network while {} uses it; delete that first",
                              core::KeyOf(forward).ToString());
  }
  if (floating.spec().network().empty()) return OkStatus();
  const core::Key key =
      core::ReferencedKey<v1::Network>(floating.metadata().project(), floating.spec().network());
  ASSIGN_OR_RETURN(const v1::Network network, txn.Get<v1::Network>(key));
  return CheckReachable(network, policy);
}

Status PrepareFloatingIp(core::Change<v1::FloatingIp>& change, const Policy& policy) {
  v1::FloatingIpSpec& spec = *change.after.mutable_spec();
  if (change.before == nullptr) {
    ASSIGN_OR_RETURN(const IpAddress address, ChooseFloatingAddress(change.txn, spec.address(), policy));
    spec.set_address(address.ToString());
  }
  RETURN_IF_ERROR(FollowPort(change));
  const bool moved = change.before == nullptr || change.before->spec().network() != spec.network();
  return moved ? CheckMove(change.txn, change.after, policy) : OkStatus();
}

std::vector<core::Index> FloatingIpClaims(const v1::FloatingIp& floating,
                                          const core::PrivatePart& /*unused*/) {
  const v1::FloatingIpSpec& spec = floating.spec();
  std::vector<core::Index> claims = {
      {kFloatingAddressClaim, spec.address(),
       AlreadyExists("spec.address {} is taken; leave it blank to get a free one", spec.address())}};
  if (!spec.port().empty()) {
    const core::Key port = core::ReferencedKey<v1::Port>(floating.metadata().project(), spec.port());
    claims.push_back(
        {kFloatingPortClaim, port.Path(),
         FailedPrecondition("{} has a floating IP already; detach that first", port.ToString())});
  }
  return claims;
}

}  // namespace

core::KindRules<v1::FloatingIp> FloatingIpRules(const Policy& policy) {
  return {
      .reconciled = true,
      .prepare =
          [&policy](core::Change<v1::FloatingIp>& change) { return PrepareFloatingIp(change, policy); },
      .indexes = FloatingIpClaims,
  };
}

}  // namespace tutti::network
