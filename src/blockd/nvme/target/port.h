// One address of our target. Destroying it closes the connections that came by it.
#pragma once

#include <set>

#include "blockd/nvme/target/target_queue.h"

namespace tutti::blockd::nvme {

class Port {
 public:
  Port(Loop& loop, Fd listener, const Directory& directory);
  ~Port();

  TcpAddress address() const { return TcpAddress::Local(acceptor_.socket()); }

 private:
  void Admit(Fd socket);

  Loop& loop_;
  const Directory& directory_;
  std::set<TargetQueue*> queues_;
  Acceptor acceptor_;
};

}  // namespace tutti::blockd::nvme
