// What a guest uses, as the host sees it. It needs nothing inside the guest.
#pragma once

#include <map>
#include <string>

#include "drivers/qemu/guest_folder.h"

namespace tutti::qemu {

// The counters begin when the process does, or when the disk is plugged in.
struct GuestUsage {
  struct DiskCounters {
    int64_t reads = 0;
    int64_t writes = 0;
    int64_t read_bytes = 0;
    int64_t written_bytes = 0;
  };

  // Differs for each process that the guest has had.
  std::string run;
  double user_seconds = 0;  // Includes the time inside the guest.
  double system_seconds = 0;
  // The memory that the guest has touched, and QEMU's own.
  int64_t resident_bytes = 0;
  // By name. Empty if QEMU does not answer at once.
  std::map<std::string, DiskCounters> disks;
};

// The part of ReadGuestUsage that asks QEMU. It fills `usage.disks`.
Status CountDiskWork(const GuestFolder& folder, GuestUsage& usage);

// UNAVAILABLE if the guest has no process. For any thread, also while the guest is being changed.
StatusOr<GuestUsage> ReadGuestUsage(const GuestFolder& folder);

}  // namespace tutti::qemu
