// This host's samples, in a SQLite file apart from the store. They are folded into coarser ones as they age,
// each span in one transaction, so every instant is in exactly one row whenever the daemon is killed. Nothing
// waits for the disk: a power cut may lose the last minutes, and a damaged file is started afresh.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "base/units.h"
#include "cloud/monitoring/sample.h"
#include "store/sqlite/connection.h"

namespace tutti::live {

// Thread-safe. Machines go by their uid.
class SampleFile {
 public:
  static constexpr int64_t kSmallestLimit = 4 * kMiB;

  // What is in `folder` stays within `limit_bytes`: the oldest samples make way. The file is opened when it
  // is needed, so trouble with it never keeps the daemon from starting.
  SampleFile(Path folder, int64_t limit_bytes) : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

  Status Append(const std::string& machine, const monitoring::Sample& sample);

  // Visits those later than `after` and up to `until`, newest first, while `visit` returns true.
  Status Scan(const std::string& machine, Time after, Time until,
              const std::function<bool(const monitoring::Sample&)>& visit);

  // Folds and expires what is due, but only so much in one call.
  Status Age(Time now);

  // Forgets every other machine.
  Status KeepOnly(const std::set<std::string>& machines);

  int64_t bytes_on_disk() const;
  int64_t limit_bytes() const { return limit_bytes_; }

 private:
  // Runs `work` under the lock, on an open file.
  Status Use(const std::function<Status(store::Connection&)>& work);
  Status Connect();
  // Repeats `step` until it returns false, and lets others in between.
  Status Repeat(int most_times, const std::function<StatusOr<bool>(store::Connection&)>& step);
  Status MakeRoom(store::Connection& file) const;

  const Path folder_;
  const int64_t limit_bytes_;
  std::mutex mutex_;  // Guards file_.
  std::unique_ptr<store::Connection> file_;
};

}  // namespace tutti::live
