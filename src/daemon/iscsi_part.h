#pragma once

#include <memory>

#include "daemon/network_part.h"

namespace tutti::agent {
class Agents;
}

namespace tutti::daemon {

// iSCSI targets, and the way to the agents of the nodes that boot from them.
class IscsiPart final : public Part {
 public:
  explicit IscsiPart(NetworkPart& network);
  ~IscsiPart() override;

  Status Wire(Wiring& wiring) override;

  // From Wire on.
  agent::Agents& agents();

 private:
  struct Services;

  NetworkPart& network_;
  std::unique_ptr<Services> services_;
};

}  // namespace tutti::daemon
