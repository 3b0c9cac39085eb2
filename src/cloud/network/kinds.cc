#include "cloud/network/kinds.h"

namespace tutti::network {

void RegisterKinds(core::Registry& kinds, const Policy& policy) {
  kinds.Add(NetworkRules(policy));
  kinds.Add(PortRules(policy));
  kinds.Add(SecurityGroupRules());
  kinds.Add(FloatingIpRules(policy));
  kinds.Add(PortForwardRules(policy));
}

}  // namespace tutti::network
