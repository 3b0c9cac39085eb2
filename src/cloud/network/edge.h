// What floating IPs and port forwards have in common, and what others need to know of them.
#pragma once

#include <string>
#include <vector>

#include "cloud/core/reader.h"
#include "cloud/network/policy.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/network_edge.pb.h"

namespace tutti::network {

// Finds a network's forwards, by the path of its key.
inline constexpr const char* kForwardsByNetwork = "port-forward.network";

inline StatusOr<std::vector<core::Key>> ForwardsInto(core::Reader& reader, const core::Key& network) {
  return reader.FindIndexed(kForwardsByNetwork, network.Path());
}

// FAILED_PRECONDITION, with the cure, unless IPv4 traffic from outside can be led into the network.
Status CheckReachable(const v1::Network& network, const Policy& policy);

// A reference to `target` that a resource in `project` can hold.
std::string ReferenceFrom(std::string_view project, const core::Key& target);

inline bool CarriesTcp(const v1::PortForwardSpec& spec) {
  return spec.protocol() != v1::PortForwardSpec::UDP;
}
inline bool CarriesUdp(const v1::PortForwardSpec& spec) {
  return spec.protocol() != v1::PortForwardSpec::TCP;
}

// Where clients reach a forward.
StatusOr<std::string> EndpointOf(core::Reader& reader, const v1::PortForward& forward, const Policy& policy);

}  // namespace tutti::network
