// Wires metrics and alarms into the daemon.
#pragma once

#include <memory>

#include "base/units.h"
#include "daemon/iscsi_part.h"
#include "daemon/network_part.h"
#include "daemon/part.h"

namespace tutti::daemon {

class MonitoringPart final : public Part {
 public:
  // Both are wired first, and stopped last.
  MonitoringPart(NetworkPart& network, IscsiPart& iscsi);
  ~MonitoringPart() override;

  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;
  Status Start(Wiring& wiring) override;
  void Stop() override;

 private:
  struct Sampling;

  NetworkPart& network_;
  IscsiPart& iscsi_;
  Duration interval_ = 10s;
  int64_t disk_limit_ = kGiB;
  std::unique_ptr<Sampling> sampling_;
};

}  // namespace tutti::daemon
