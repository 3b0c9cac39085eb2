// Wires nodes, their BMCs, and HCloud-Classic's Flute and Scheduler into the daemon.
#pragma once

#include <memory>
#include <string>

#include "daemon/iscsi_part.h"

namespace tutti::daemon {

class MetalPart final : public Part {
 public:
  // `iscsi` is wired first.
  explicit MetalPart(IscsiPart& iscsi);
  ~MetalPart() override;

  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;
  void Stop() override;

 private:
  struct Services;

  IscsiPart& iscsi_;
  Duration poll_interval_ = 10s;
  Duration shutdown_grace_ = 2min;
  std::string inspection_image_;
  std::string inspection_range_ = "172.31.255.0/24";
  Duration inspection_timeout_ = 20min;
  std::unique_ptr<Services> services_;
};

}  // namespace tutti::daemon
