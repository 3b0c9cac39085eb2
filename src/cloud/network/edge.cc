#include "cloud/network/edge.h"

namespace tutti::network {

Status CheckReachable(const v1::Network& network, const Policy& policy) {
  const std::string name = core::KeyOf(network).ToString();
  if (!network.spec().bridge().empty()) {
    return FailedPrecondition(
        "{} is external: its guests are on the LAN, and are reached at their own addresses", name);
  }
  if (network.status().host().empty())
    return FailedPrecondition("{} has an outside operator, and no router here", name);
  if (!policy.has_uplink) {
    return FailedPrecondition(
        "nothing can reach guests from outside, as this cloud has no uplink; the operator gives it one with "
        "--uplink nat or --uplink bridge:IFACE");
  }
  if (network.spec().isolated()) return FailedPrecondition("{} is isolated; turn that off first", name);
  if (network.spec().ipv4_cidr().empty()) {
    return FailedPrecondition("{} has no IPv4 range, and floating IPs and forwards are IPv4", name);
  }
  return OkStatus();
}

std::string ReferenceFrom(std::string_view project, const core::Key& target) {
  return target.project == project ? target.name : target.project + "/" + target.name;
}

StatusOr<std::string> EndpointOf(core::Reader& reader, const v1::PortForward& forward, const Policy& policy) {
  Endpoint endpoint{policy.forward_host, static_cast<uint16_t>(forward.spec().external_port())};
  if (!forward.spec().floating_ip().empty()) {
    const core::Key key =
        core::ReferencedKey<v1::FloatingIp>(forward.metadata().project(), forward.spec().floating_ip());
    ASSIGN_OR_RETURN(const v1::FloatingIp floating, reader.Get<v1::FloatingIp>(key));
    endpoint.host = floating.spec().address();
  }
  return endpoint.ToString();
}

}  // namespace tutti::network
