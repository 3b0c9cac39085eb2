// Redfish (DMTF DSP0266), with basic authentication: it needs no session that a crash could leave open.
#pragma once

#include "drivers/bmc/bmc.h"

namespace tutti::bmc {

std::unique_ptr<Bmc> MakeRedfish(Access access, CancelToken cancel);

}  // namespace tutti::bmc
