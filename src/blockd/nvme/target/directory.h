// The subsystems of our target by NQN, with the discovery subsystem that lists them.
#pragma once

#include <vector>

#include "blockd/io/sockets.h"
#include "blockd/nvme/target/subsystem.h"

namespace tutti::blockd::nvme {

class Directory {
 public:
  Directory();

  // Another subsystem under the same NQN is removed first.
  void Put(const std::shared_ptr<Subsystem>& subsystem, Subsystem::Contents contents);
  // Cuts its hosts off.
  void Remove(const std::string& nqn);

  // Null if there is none.
  std::shared_ptr<Subsystem> Find(const std::string& nqn) const;
  // The subsystems that a host may use, at the address by which it came.
  std::vector<uint8_t> DiscoveryLogFor(const std::string& host_nqn, const TcpAddress& address) const;

 private:
  std::shared_ptr<Subsystem> discovery_;
  std::map<std::string, std::shared_ptr<Subsystem>> subsystems_;
  uint64_t generation_ = 0;
};

}  // namespace tutti::blockd::nvme
