// A machine's ports, with their networks.
#pragma once

#include <string>
#include <vector>

#include "cloud/core/reader.h"
#include "tutti/v1/compute.pb.h"
#include "tutti/v1/network.pb.h"

namespace tutti::compute {

struct PortOnNetwork {
  v1::Port port;
  v1::Network network;
};

// In the order of the spec. Unchecked: whoever may see the machine may know this much of its ports.
StatusOr<std::vector<PortOnNetwork>> LoadPorts(core::Reader& reader, const v1::Vm& vm);

// Sets the addresses, and whether there is a way out.
void ShowPorts(const std::vector<PortOnNetwork>& ports, v1::VmStatus& status);

}  // namespace tutti::compute
