// The subsystems that our initiator is connected to, kept equal to the wanted remotes.
#pragma once

#include <map>
#include <string>

#include "blockd/nvme/initiator/remote.h"
#include "blockd/report.h"

namespace tutti::blockd {

class RemoteTable {
 public:
  RemoteTable(Loop& loop, std::function<void()> on_change) : loop_(loop), on_change_(std::move(on_change)) {}

  void Apply(const ByName<RemoteConfig>& wanted);
  StatusOr<std::shared_ptr<nvme::Remote>> Find(const std::string& name) const;
  void Report(Detail detail, State& state) const;

 private:
  struct Entry {
    std::string subsystem_nqn;
    std::shared_ptr<nvme::Remote> remote;
    // Why the last configuration was refused as a whole. The paths of the one before go on.
    Status problem;
  };

  Loop& loop_;
  std::function<void()> on_change_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tutti::blockd
