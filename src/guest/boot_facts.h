// What the boot loader's iSCSI login left in the firmware's table (the iBFT).
#pragma once

#include <string>

#include "base/address.h"
#include "base/files.h"

namespace tutti::guest {

struct BootFacts {
  std::string initiator;
  std::string token_digest;
  std::string target;
  IpAddress address;  // This node's.
  IpAddress portal;   // The daemon calls from there.
  int root_lun = 0;
};

StatusOr<BootFacts> ReadBootFacts(const Path& root);

}  // namespace tutti::guest
