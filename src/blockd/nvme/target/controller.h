// One host's association with a subsystem: its properties, admin commands, events and keep-alive timer.
// Its queues own it, and it ends with its admin queue.
#pragma once

#include <vector>

#include "blockd/io/connection.h"
#include "blockd/io/sockets.h"
#include "blockd/nvme/commands.h"
#include "blockd/nvme/target/subsystem.h"

namespace tutti::blockd::nvme {

struct Answer {
  Outcome outcome = kSuccess;
  uint64_t result = 0;
};

struct Host {
  std::string nqn;
  Id128 id{};
  TcpAddress address;
};

class Controller : public std::enable_shared_from_this<Controller> {
 public:
  static constexpr size_t kMaxEventRequests = 4;

  struct Setup {
    std::shared_ptr<Subsystem> subsystem;
    uint16_t id = 0;
    Host host;
    uint32_t keep_alive_ms = 0;
    // Completes an Asynchronous Event Request.
    std::function<void(uint16_t command_id, uint32_t event)> send_event;
    // Set for a discovery controller only.
    std::function<std::vector<uint8_t>()> discovery_log;
  };

  Controller(Loop& loop, Setup setup);

  // Queue 0 is the admin queue. False if the id is taken or beyond the limit.
  bool AddQueue(uint16_t queue_id, Connection& queue);
  void RemoveQueue(uint16_t queue_id, const Status& why);
  // Closes every queue, and frees the controller's id.
  void End(const Status& why);

  // Runs a command of the admin queue. `data` is all zeros, for it to fill. No answer: it comes as an event.
  std::optional<Answer> Execute(const Command& command, std::span<uint8_t> data);
  void RefreshNamespaces();

  Loop& loop() const { return loop_; }
  uint16_t id() const { return setup_.id; }
  const Host& host() const { return setup_.host; }
  Subsystem& subsystem() const { return *setup_.subsystem; }
  const ControllerLimits& limits() const { return limits_; }
  const Namespaces& namespaces() const { return namespaces_; }
  const std::shared_ptr<Meter>& meter() const { return meter_; }
  bool is_discovery() const { return setup_.discovery_log != nullptr; }
  bool enabled() const { return status_ == kReady; }
  bool caches_writes() const { return write_cache_; }
  size_t io_queues() const { return queues_.size() - queues_.count(0); }

 private:
  class LastFlush;

  Answer AccessProperty(const Command& command);
  void Configure(uint32_t configuration);
  void ShutDown();
  void NoteFlushed(bool failed);
  Answer Identify(const Command& command, std::span<uint8_t> data) const;
  Answer GetLog(const Command& command, std::span<uint8_t> data);
  Answer AccessFeature(const Command& command);
  void RestartKeepAlive();
  void SendDueEvent();

  Loop& loop_;
  Setup setup_;
  ControllerLimits limits_;
  Namespaces namespaces_;
  std::shared_ptr<Meter> meter_;
  std::map<uint16_t, Connection*> queues_;
  Timer keep_alive_;
  bool ended_ = false;

  uint32_t configuration_ = 0;
  uint32_t status_ = 0;
  size_t last_flushes_ = 0;
  bool write_cache_ = true;

  uint32_t event_mask_ = 0;
  std::vector<uint16_t> event_requests_;
  std::set<uint32_t> changed_nsids_;
  // After one notice there is no other until the host has read the log.
  bool notice_sent_ = false;
};

}  // namespace tutti::blockd::nvme
