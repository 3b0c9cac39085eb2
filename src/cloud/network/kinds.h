// The rules of networks, ports, security groups, floating IPs and port forwards. They check and allocate, and
// leave every choice in the spec in its canonical form, so that nothing that reads a record needs to.
#pragma once

#include "cloud/core/kind.h"
#include "cloud/network/policy.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/network_edge.pb.h"

namespace tutti::network {

// `policy` must outlive the registry.
void RegisterKinds(core::Registry& kinds, const Policy& policy);

core::KindRules<v1::Network> NetworkRules(const Policy& policy);
core::KindRules<v1::Port> PortRules(const Policy& policy);
core::KindRules<v1::SecurityGroup> SecurityGroupRules();
core::KindRules<v1::FloatingIp> FloatingIpRules(const Policy& policy);
core::KindRules<v1::PortForward> PortForwardRules(const Policy& policy);

}  // namespace tutti::network
