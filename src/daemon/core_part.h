#pragma once

#include "daemon/part.h"
#include "live/audit/refusal_file.h"

namespace tutti::daemon {

// Projects, the audit log, reflection and the doctor; and the sweeping that keeps the store bounded.
class CorePart final : public Part {
 public:
  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;
  Status Start(Wiring& wiring) override;
  void Stop() override;

  // For building the wiring, so they come before Wire.
  StatusOr<core::Footprint> DefaultQuota() const;
  core::RefusalLog& OpenRefusalLog(const Path& data_dir, const Clock& clock);

 private:
  Status Sweep(core::Cloud& cloud);

  std::vector<std::string> default_quota_;
  Duration audit_retention_ = 90 * 24h;
  std::string time_zone_;
  std::unique_ptr<live::RefusalFile> refusals_;
  ThreadPool sweeper_{"sweeper", 1};
  CancelToken stopping_;
  EventLoop::Handle sweep_timer_;
};

}  // namespace tutti::daemon
