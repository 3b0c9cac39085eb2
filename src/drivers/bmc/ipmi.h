// IPMI 2.0 through the ipmitool program, as the libraries are under the GPL.
#pragma once

#include "base/process.h"
#include "drivers/bmc/bmc.h"

namespace tutti::bmc {

std::unique_ptr<Bmc> MakeIpmi(Access access, CancelToken cancel);

// The password goes in the environment, which only root can read.
Command IpmitoolCommand(const Access& access, int cipher_suite, const std::vector<std::string>& request);

}  // namespace tutti::bmc
