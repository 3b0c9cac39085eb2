#pragma once

#include "api/n0stack/methods.h"
#include "daemon/part.h"

namespace tutti::daemon {

// The n0stack API. It has no settings and no kinds of its own.
class N0stackPart final : public Part {
 public:
  Status Wire(Wiring& wiring) override {
    api::n0::AddBlockStorageMethods(wiring.methods);
    api::n0::AddNetworkMethods(wiring.methods);
    api::n0::AddVirtualMachineMethods(wiring.methods);
    return OkStatus();
  }
};

}  // namespace tutti::daemon
