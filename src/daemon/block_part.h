// Wires the storage data path and the OPI API into the daemon.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/compute_part.h"
#include "daemon/network_part.h"
#include "daemon/part.h"

namespace tutti::daemon {

class BlockPart final : public Part {
 public:
  // `compute` and `network` are wired first.
  BlockPart(ComputePart& compute, NetworkPart& network);
  ~BlockPart() override;

  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;
  void Stop() override;

 private:
  struct Running;

  ComputePart& compute_;
  NetworkPart& network_;
  std::vector<std::string> target_addresses_;
  std::vector<std::string> allowed_hosts_;
  std::unique_ptr<Running> running_;
};

}  // namespace tutti::daemon
