// The open devices, kept equal to the wanted ones.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "blockd/remote_table.h"

namespace tutti::blockd {

class DeviceTable {
 public:
  DeviceTable(Loop& loop, const RemoteTable& remotes) : loop_(loop), remotes_(remotes) {}

  // False if something could not be opened.
  bool Converge(const ByName<DeviceConfig>& wanted);
  // The error says why a device is not ready.
  StatusOr<std::shared_ptr<Device>> Find(const std::string& name) const;
  // Whether a device that was dropped a moment ago is still finishing requests, and so holds its file.
  bool draining() const;
  void Report(Detail detail, State& state) const;

 private:
  struct Entry {
    DeviceConfig config;
    // What it was opened on, to notice when that is replaced.
    std::shared_ptr<const void> source;
    StatusOr<std::shared_ptr<Device>> device;
  };
  struct Dropped {
    std::weak_ptr<Device> device;
    Instant patience_ends;
  };

  // Settles the base of a device before the device.
  void Settle(const std::string& name, const ByName<DeviceConfig>& wanted, std::set<std::string>& settled);
  std::shared_ptr<const void> SourceOf(const DeviceConfig& config) const;
  StatusOr<std::shared_ptr<Device>> Open(const DeviceConfig& config);
  StatusOr<std::shared_ptr<Device>> OpenFile(const DeviceConfig::File& config);
  StatusOr<std::shared_ptr<Device>> OpenCrypto(const DeviceConfig::Crypto& config);
  void Drop(Entry& entry);

  Loop& loop_;
  const RemoteTable& remotes_;
  std::map<std::string, Entry> entries_;
  std::vector<Dropped> dropped_;
};

}  // namespace tutti::blockd
