// The addresses of our NVMe/TCP target, on the host and in routers, kept equal to the wanted ones.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>

#include "blockd/nvme/target/port.h"
#include "blockd/report.h"

namespace tutti::blockd {

class PortTable {
 public:
  PortTable(Loop& loop, const nvme::Directory& directory) : loop_(loop), directory_(directory) {}

  // False if it could not listen somewhere.
  bool Converge(const Config& wanted);
  void Report(State& state) const;

 private:
  struct Entry {
    // The inode of the network namespace, or 0 for the host's. No other can get it while the port is open.
    ino_t place = 0;
    StatusOr<std::unique_ptr<nvme::Port>> port;
  };

  StatusOr<std::unique_ptr<nvme::Port>> Listen(const std::string& address, const std::string& pin);

  Loop& loop_;
  const nvme::Directory& directory_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tutti::blockd
