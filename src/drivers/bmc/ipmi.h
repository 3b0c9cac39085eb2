// IPMI 2.0 through the ipmitool program, as the libraries are under the GPL.
#pragma once

#include "drivers/bmc/bmc.h"

namespace tutti::bmc {

std::unique_ptr<Bmc> MakeIpmi(Access access, CancelToken cancel);

}  // namespace tutti::bmc
