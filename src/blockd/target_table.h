// The subsystems and addresses of our NVMe/TCP target, kept equal to the wanted ones.
#pragma once

#include <map>
#include <string>

#include "blockd/device_table.h"
#include "blockd/port_table.h"

namespace tutti::blockd {

class TargetTable {
 public:
  TargetTable(Loop& loop, const DeviceTable& devices, std::function<void()> on_change)
      : loop_(loop), devices_(devices), on_change_(std::move(on_change)) {}

  // False if something could not be served.
  bool Converge(const Config& wanted);
  void Report(Detail detail, State& state) const;

 private:
  struct NamespaceEntry {
    NamespaceConfig config;
    StatusOr<std::shared_ptr<const nvme::Namespace>> space;
  };
  struct SubsystemEntry {
    Status problem;
    std::map<uint32_t, NamespaceEntry> namespaces;
  };

  Status Serve(const std::string& nqn, const SubsystemConfig& config, SubsystemEntry& entry);
  StatusOr<std::shared_ptr<const nvme::Namespace>> Show(const NamespaceConfig& config,
                                                        const NamespaceEntry& before) const;

  Loop& loop_;
  const DeviceTable& devices_;
  std::function<void()> on_change_;
  nvme::Directory directory_;
  std::map<std::string, SubsystemEntry> subsystems_;
  PortTable ports_{loop_, directory_};
};

}  // namespace tutti::blockd
