// The monitor's commands for front ends.
#pragma once

#include "drivers/qemu/hypervisor.h"
#include "drivers/qemu/qmp.h"

namespace tutti::qemu {

StatusOr<FrontEndState> QueryFrontEnds(Qmp& qmp);
Status AddFrontEnd(Qmp& qmp, const FrontEnd& front_end);

}  // namespace tutti::qemu
