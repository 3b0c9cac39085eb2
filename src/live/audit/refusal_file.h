#pragma once

#include <mutex>

#include "base/files.h"
#include "cloud/core/audit.h"

namespace tutti::live {

// Refused calls, in a file that is moved to PATH.1 when it is full, so that the two never pass 8 MiB. Nothing
// is synced: a flood of refusals must not slow the store's disk.
class RefusalFile final : public core::RefusalLog {
 public:
  RefusalFile(Path path, const Clock& clock, Duration retention)
      : path_(std::move(path)), clock_(clock), retention_(retention) {}

  void Append(const v1::Event& event) override;
  std::vector<v1::Event> Recent() const override;

  // Rewrites the files without the entries that have outlived the retention.
  Status Expire();

 private:
  Path older_path() const { return path_.native() + ".1"; }
  std::vector<v1::Event> RetainedIn(const Path& path) const;

  const Path path_;
  const Clock& clock_;
  const Duration retention_;
  mutable std::mutex mutex_;  // Guards the files.
};

}  // namespace tutti::live
