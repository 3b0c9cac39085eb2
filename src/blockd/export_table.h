// The NBD servers, kept equal to the wanted exports.
#pragma once

#include <map>
#include <string>

#include "blockd/device_table.h"
#include "blockd/nbd/server.h"

namespace tutti::blockd {

class ExportTable {
 public:
  ExportTable(Loop& loop, const DeviceTable& devices, std::function<void()> on_change)
      : loop_(loop), devices_(devices), on_change_(std::move(on_change)) {}

  // False if something could not be served.
  bool Converge(const ByName<NbdExportConfig>& wanted);
  void Report(Detail detail, State& state) const;

 private:
  struct Entry {
    NbdExportConfig config;
    StatusOr<std::unique_ptr<nbd::Server>> server;
  };

  bool IsCurrent(const Entry& entry, const NbdExportConfig& wanted) const;
  StatusOr<std::unique_ptr<nbd::Server>> Serve(const NbdExportConfig& config);

  Loop& loop_;
  const DeviceTable& devices_;
  std::function<void()> on_change_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tutti::blockd
