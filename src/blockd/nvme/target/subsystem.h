// What our target offers under one NQN, and which controllers of it hosts have at present.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "blockd/devices/device.h"
#include "blockd/nvme/layouts.h"

namespace tutti::blockd::nvme {

class Controller;

struct Namespace {
  std::shared_ptr<Window> window;
  NamespaceIds ids;
  // In blocks; 0 for no hint.
  uint32_t optimal_write = 0;
  uint32_t write_granularity = 0;
  // Set if only that controller shows it.
  std::optional<uint32_t> controller_id;
};

// By NSID. Another pointer under the same NSID is a change that hosts are told of.
using Namespaces = std::map<uint32_t, std::shared_ptr<const Namespace>>;

struct ControllerLimits {
  bool operator==(const ControllerLimits&) const = default;

  uint32_t io_queues = 16;
  uint32_t queue_entries = 128;
  uint32_t namespaces = 0;  // 0: all.
};

class Subsystem {
 public:
  // What a host reads once, when it connects.
  struct Identity {
    bool operator==(const Identity&) const = default;

    std::string nqn;
    std::string serial_number;
    std::string model_number;
    uint32_t highest_nsid = 0;
  };

  // What may change under a host.
  struct Contents {
    bool allow_any_host = false;
    std::set<std::string> allowed_hosts;
    // With none, controllers are made on demand.
    std::map<uint16_t, ControllerLimits> controllers;
    Namespaces namespaces;
  };

  // `on_change` is called when anything that can be read of the controllers changes, counters apart.
  Subsystem(Identity identity, std::function<void()> on_change)
      : identity_(std::move(identity)), on_change_(std::move(on_change)) {}

  // Ends the controllers that may not go on, and tells the others what became of their namespaces. Empty
  // contents end them all.
  void Update(Contents contents);

  bool Allows(const std::string& host_nqn) const;
  // Nothing if there can be no such controller.
  std::optional<ControllerLimits> LimitsOf(uint16_t controller_id) const;
  std::optional<uint16_t> FreeControllerId() const;
  Namespaces NamespacesOf(uint16_t controller_id) const;
  // A declared controller keeps its counters from one host to the next.
  std::shared_ptr<Meter> MeterOf(uint16_t controller_id) const;

  // For controllers, as they begin, change and end.
  void Attach(Controller& controller);
  void NoteChange() const { on_change_(); }
  void Detach(const Controller& controller);

  const Identity& identity() const { return identity_; }
  const Contents& contents() const { return contents_; }
  const std::map<uint16_t, Controller*>& connected() const { return connected_; }
  Meter& meter() { return meter_; }

 private:
  Identity identity_;
  std::function<void()> on_change_;
  Contents contents_;
  std::map<uint16_t, Controller*> connected_;
  std::map<uint16_t, std::shared_ptr<Meter>> declared_meters_;
  Meter meter_;
};

}  // namespace tutti::blockd::nvme
