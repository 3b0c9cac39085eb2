// The one writer of tutti-blockd's configuration. Every pass that needs the data path has the whole of it
// rebuilt from the records, so a restart of either process is healed by whichever pass comes next.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "cloud/core/findings.h"
#include "drivers/blockd/supervisor.h"
#include "reconcile/block/config_plan.h"

namespace tutti::reconcile {

// Thread-safe.
class DataPath {
 public:
  using Wake = std::function<void(const core::Key&)>;

  // `wake` asks for a pass, and must not block.
  DataPath(blockd::Supervisor& supervisor, DataPathSettings settings, Wake wake)
      : supervisor_(supervisor), settings_(std::move(settings)), wake_(std::move(wake)) {}

  // Applies all that is committed now, and wakes each resource whose state has changed since the last time.
  StatusOr<blockd::State> Sync(core::Reader& reader);

  Status Audit(core::Reader& reader, core::Findings& findings);

  const DataPathSettings& settings() const { return settings_; }

 private:
  void WakeChanged(const BlockRecords& records, const blockd::State& state);

  blockd::Supervisor& supervisor_;
  const DataPathSettings settings_;
  const Wake wake_;
  std::mutex mutex_;  // Guards fingerprints_, and keeps an older plan from following a newer one.
  std::map<core::Key, std::string> fingerprints_;
};

}  // namespace tutti::reconcile
