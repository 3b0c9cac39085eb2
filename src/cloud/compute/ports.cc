#include "cloud/compute/ports.h"

#include "cloud/network/networks.h"

namespace tutti::compute {

StatusOr<std::vector<PortOnNetwork>> LoadPorts(core::Reader& reader, const v1::Vm& vm) {
  return reader.AsSystem([&]() -> StatusOr<std::vector<PortOnNetwork>> {
    const std::string& project = vm.metadata().project();
    std::vector<PortOnNetwork> ports;
    for (const std::string& name : vm.spec().ports()) {
      PortOnNetwork& entry = ports.emplace_back();
      ASSIGN_OR_RETURN(entry.port, reader.Get<v1::Port>(project, name));
      ASSIGN_OR_RETURN(entry.network, network::NetworkOf(reader, entry.port));
    }
    return ports;
  });
}

void ShowPorts(const std::vector<PortOnNetwork>& ports, v1::VmStatus& status) {
  status.clear_addresses();
  status.set_has_uplink(false);
  for (const auto& [port, network] : ports) {
    for (const std::string& address : {port.spec().ipv4_address(), port.spec().ipv6_address()}) {
      if (!address.empty()) status.add_addresses(address);
    }
    status.mutable_addresses()->MergeFrom(port.status().leased_addresses());
    if (network.status().has_uplink()) status.set_has_uplink(true);
  }
}

}  // namespace tutti::compute
