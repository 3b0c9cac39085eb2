// Everything that tutti-blockd serves, driven towards the last Config. It lives on the loop's thread.
#pragma once

#include "blockd/device_table.h"
#include "blockd/export_table.h"
#include "blockd/remote_table.h"
#include "blockd/target_table.h"

namespace tutti::blockd {

class Engine {
 public:
  using RevisionCallback = std::function<void(uint64_t revision)>;

  Engine(Loop& loop, RevisionCallback on_revision);

  void Apply(const Config& config);
  // Makes what is missing. False while it is worth waiting a moment, for dropped devices to close.
  bool Converge();
  State Report();

 private:
  State Describe(Detail detail) const;
  void Revise();

  RevisionCallback on_revision_;
  std::optional<Config> config_;
  uint64_t revision_;
  std::string revised_state_;
  Task revise_;
  Task converge_;
  Timer retry_;
  RemoteTable remotes_;
  DeviceTable devices_;
  ExportTable exports_;
  TargetTable target_;
};

}  // namespace tutti::blockd
