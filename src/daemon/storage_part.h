#pragma once

#include "daemon/part.h"

namespace tutti::daemon {

class StoragePart final : public Part {
 public:
  Status Wire(Wiring& /*wiring*/) override { return OkStatus(); }
};

}  // namespace tutti::daemon
