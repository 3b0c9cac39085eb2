#pragma once

#include "daemon/network_part.h"
#include "daemon/part.h"

namespace tutti::daemon {

class ComputePart final : public Part {
 public:
  explicit ComputePart(NetworkPart& network) : network_(network) {}
  Status Wire(Wiring& /*wiring*/) override { return OkStatus(); }

 private:
  NetworkPart& network_;
};

}  // namespace tutti::daemon
