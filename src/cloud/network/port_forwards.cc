// A forward claims its number for each protocol that it carries, on its floating IP or on its host; in a
// cloud of several hosts, on them all.
#include "cloud/core/cloud.h"
#include "cloud/network/allocation.h"
#include "cloud/network/edge.h"
#include "cloud/network/kinds.h"
#include "cloud/network/networks.h"
#include "tutti/records/network.pb.h"

namespace tutti::network {
namespace {

constexpr const char* kServiceClaim = "port-forward.service";

// What the forward would claim with this number.
std::vector<std::string> ServicesOf(const v1::PortForward& forward, int number, bool cloud_wide) {
  const v1::PortForwardSpec& spec = forward.spec();
  const std::string hosts = cloud_wide ? "cloud" : "host/" + forward.status().host();
  const std::string scope =
      spec.floating_ip().empty()
          ? hosts
          : core::ReferencedKey<v1::FloatingIp>(forward.metadata().project(), spec.floating_ip()).Path();
  std::vector<std::string> services;
  if (CarriesTcp(spec)) services.push_back(fmt::format("{}/tcp/{}", scope, number));
  if (CarriesUdp(spec)) services.push_back(fmt::format("{}/udp/{}", scope, number));
  return services;
}

StatusOr<bool> NoForwardHas(core::Transaction& txn, const v1::PortForward& forward, int number) {
  for (const bool cloud_wide : {false, true}) {
    for (const std::string& service : ServicesOf(forward, number, cloud_wide)) {
      ASSIGN_OR_RETURN(const bool free, IsUnclaimed(txn, kServiceClaim, service));
      if (!free) return false;
    }
  }
  return true;
}

// Of another host's programs only that host knows, and its reconciler says so.
bool NoProgramHas(const core::Transaction& txn, const v1::PortForward& forward, int number,
                  const Policy& policy) {
  const v1::PortForwardSpec& spec = forward.spec();
  if (!spec.floating_ip().empty() || !policy.is_host_port_free) return true;
  if (policy.spans_hosts() && forward.status().host() != txn.cloud().host_name()) return true;
  return (!CarriesTcp(spec) || policy.is_host_port_free(false, number)) &&
         (!CarriesUdp(spec) || policy.is_host_port_free(true, number));
}

StatusOr<int> ChooseExternalPort(core::Transaction& txn, const v1::PortForward& forward,
                                 const Policy& policy) {
  const PortRange& range = policy.forward_ports;
  const auto is_free = [&](int64_t place) -> StatusOr<bool> {
    const int number = range.first + static_cast<int>(place);
    ASSIGN_OR_RETURN(const bool unclaimed, NoForwardHas(txn, forward, number));
    return unclaimed && number != policy.overlay_port && NoProgramHas(txn, forward, number, policy);
  };
  ASSIGN_OR_RETURN(const std::optional<int64_t> place,
                   NextFreePlace(txn, "network/next-forward", range.size(), is_free));
  if (place) return range.first + static_cast<int>(*place);
  return ResourceExhausted(
      "there is no free port to forward in {}; delete a forward, or ask the operator to widen "
      "--forward-ports",
      range.ToString());
}

Status CheckPortNumber(int number, std::string_view field) {
  return 1 <= number && number <= 65535
             ? OkStatus()
             : InvalidArgument("{} is {}, and must be from 1 to 65535", field, number);
}

Status CheckExternalPort(core::Transaction& txn, const v1::PortForward& forward, const Policy& policy) {
  const int number = forward.spec().external_port();
  RETURN_IF_ERROR(CheckPortNumber(number, "spec.external_port"));
  if (forward.spec().floating_ip().empty() && !policy.forward_ports.Contains(number)) {
    RETURN_IF_ERROR(txn.caller().RequireAdministrator("forward a port of the host's address outside " +
                                                      policy.forward_ports.ToString()));
  }
  if (number == policy.overlay_port && forward.spec().floating_ip().empty()) {
    return FailedPrecondition("port {} carries networks between hosts; choose another spec.external_port",
                              number);
  }
  // If another forward has it, the claim says so.
  ASSIGN_OR_RETURN(const bool unclaimed, NoForwardHas(txn, forward, number));
  if (!unclaimed || NoProgramHas(txn, forward, number, policy)) return OkStatus();
  return FailedPrecondition(
      "a program on the host uses port {}; choose another spec.external_port, or 0 for any", number);
}

// One that leads nowhere yet is routed to the network. One that leads to another is refused.
Status RouteFloatingIpTo(core::Transaction& txn, const v1::PortForward& forward, const core::Key& network) {
  if (forward.spec().floating_ip().empty()) return OkStatus();
  const core::Key key =
      core::ReferencedKey<v1::FloatingIp>(forward.metadata().project(), forward.spec().floating_ip());
  ASSIGN_OR_RETURN(const v1::FloatingIp floating, txn.Get<v1::FloatingIp>(key));
  if (floating.spec().network().empty()) {
    return txn
        .Update<v1::FloatingIp>(key,
                                [&](v1::FloatingIp& edited) {
                                  edited.mutable_spec()->set_network(ReferenceFrom(key.project, network));
                                  return OkStatus();
                                })
        .status();
  }
  if (core::ReferencedKey<v1::Network>(key.project, floating.spec().network()) == network) return OkStatus();
  return FailedPrecondition("{} leads to network {}, but spec.port is on {}", key.ToString(),
                            floating.spec().network(), network.ToString());
}

Status PlaceForward(core::Change<v1::PortForward>& change, const v1::Port& port, const Policy& policy) {
  v1::PortForward& forward = change.after;
  v1::PortForwardSpec& spec = *forward.mutable_spec();
  if (spec.protocol() == v1::PortForwardSpec::PROTOCOL_UNSPECIFIED)
    spec.set_protocol(v1::PortForwardSpec::TCP);
  if (!v1::PortForwardSpec::Protocol_IsValid(spec.protocol()))
    return InvalidArgument("spec.protocol must be TCP, UDP or TCP_AND_UDP");
  ASSIGN_OR_RETURN(const v1::Network network, NetworkOf(change.txn, port));
  RETURN_IF_ERROR(CheckReachable(network, policy));
  StartBesideRouter(network, *forward.mutable_status());
  RETURN_IF_ERROR(RouteFloatingIpTo(change.txn, forward, NetworkKeyOf(port)));
  if (spec.external_port() == 0) {
    ASSIGN_OR_RETURN(const int number, ChooseExternalPort(change.txn, forward, policy));
    spec.set_external_port(number);
  } else {
    RETURN_IF_ERROR(CheckExternalPort(change.txn, forward, policy));
  }
  ASSIGN_OR_RETURN(*forward.mutable_status()->mutable_endpoint(), EndpointOf(change.txn, forward, policy));
  records::PortForwardState state;
  state.set_network(NetworkKeyOf(port).Path());
  state.set_cloud_wide(policy.spans_hosts());
  change.private_part.Set(state);
  return OkStatus();
}

Status PreparePortForward(core::Change<v1::PortForward>& change, const Policy& policy) {
  const v1::PortForwardSpec& spec = change.after.spec();
  if (spec.port().empty())
    return InvalidArgument("spec.port is required: the network port of the guest to forward to");
  RETURN_IF_ERROR(CheckPortNumber(spec.target_port(), "spec.target_port"));
  const core::Key key = core::ReferencedKey<v1::Port>(change.after.metadata().project(), spec.port());
  ASSIGN_OR_RETURN(const v1::Port port, change.txn.Get<v1::Port>(key));
  if (change.before == nullptr) return PlaceForward(change, port, policy);
  if (NetworkKeyOf(port).Path() == change.private_part.As<records::PortForwardState>().network())
    return OkStatus();
  return FailedPrecondition(
      "{} is on another network; a forward moves only within its own, so make a new one", key.ToString());
}

std::vector<core::Index> PortForwardIndexes(const v1::PortForward& forward, const core::PrivatePart& part) {
  const int number = forward.spec().external_port();
  const auto state = part.As<records::PortForwardState>();
  std::vector<core::Index> indexes = {{kForwardsByNetwork, state.network()}};
  for (const std::string& service : ServicesOf(forward, number, state.cloud_wide())) {
    indexes.push_back(
        {kServiceClaim, service,
         AlreadyExists("port {} is forwarded already; choose another spec.external_port, or 0 for any",
                       number)});
  }
  return indexes;
}

}  // namespace

core::KindRules<v1::PortForward> PortForwardRules(const Policy& policy) {
  return {
      .reconciled = true,
      .prepare =
          [&policy](core::Change<v1::PortForward>& change) { return PreparePortForward(change, policy); },
      .indexes = PortForwardIndexes,
  };
}

}  // namespace tutti::network
