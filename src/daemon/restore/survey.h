// What has happened on the host since a backup, and how it is kept from harm.
//
// The restored records know nothing of later layers, and would destroy them in three ways: a guest would
// write to a file that a later overlay lies on; the garbage collection would remove such a file; and a layer
// that was yet to be written would be made afresh, over what it has held since. So later files leave the
// pool, together with hard links to all that they lie on, and what they lie on is frozen.
#pragma once

#include <set>

#include "base/files.h"
#include "cloud/core/cloud.h"

namespace tutti::daemon {

struct PoolSurvey {
  std::string pool;
  Path folder;
  // Names of files in the folder.
  std::set<std::string> later;
  std::set<std::string> bases;  // Recorded files that later ones lie on.
  std::set<std::string> missing;
};

struct Survey {
  bool has_later_things() const;

  std::vector<PoolSurvey> pools;
  // Pools of other hosts, in Ceph, or on a disk that is not mounted.
  std::vector<std::string> unexamined_pools;
  // Folders in pools/ and guests/ that belong to nothing in the archive.
  std::vector<Path> later_pools;
  std::vector<Path> later_guests;
  // "vm default/web (process 123)".
  std::vector<std::string> running;
  // One of those is not recorded as running.
  bool unexpected_guest_runs = false;
};

// `cloud` has the restored records, and no kinds. Changes nothing.
StatusOr<Survey> SurveyHost(core::Cloud& cloud, const Path& data_dir);

// Changes the records only: points the pools to this data folder, and freezes or unwrites layers as above.
Status FitRecords(core::Cloud& cloud, const Survey& survey);

}  // namespace tutti::daemon
