// One connection to a remote controller, from Connect to its first failure: it brings the controller and its
// I/O queues up, follows its namespaces, and notices when it stops answering.
#pragma once

#include <string>
#include <vector>

#include "blockd/io/sockets.h"
#include "blockd/nvme/initiator/host_queue.h"
#include "blockd/nvme/initiator/namespace_scan.h"

namespace tutti::blockd::nvme {

struct PathSpec {
  bool operator==(const PathSpec&) const = default;

  TcpAddress address;
  std::string subsystem_nqn;
  std::string host_nqn;
  Id128 host_id{};
  Digests digests;
  uint32_t io_queues = 1;
  uint32_t queue_entries = 128;
  Duration keep_alive_timeout = 10s;
  Duration connect_timeout = 5s;
  // Any change connects again; this is the way to change nothing else.
  uint64_t resets = 0;
};

struct ControllerFacts {
  uint16_t id = 0;
  std::string serial_number;
  std::string model_number;
  uint32_t io_queues = 0;
  uint32_t queue_entries = 0;
  uint32_t max_transfer_bytes = kMaxTransferBytes;
  uint32_t capsule_data_bytes = 0;
  bool trims = false;
  bool writes_zeroes = false;
};

class Association {
 public:
  struct Events {
    // The first call means that commands can flow.
    std::function<void(NamespaceList namespaces)> on_namespaces;
    std::function<void()> on_room;
    // The last call. The object must outlast it, as Loop::Dispose lets it.
    std::function<void(const Status& why)> on_failure;
  };
  // Opens the socket of one queue.
  using Dial = std::function<StatusOr<Fd>(const TcpAddress& address)>;

  Association(Loop& loop, PathSpec spec, Events events, Dial dial = StartConnecting);
  ~Association() { Stop(); }

  void Start();
  // Closes the connections, with no event. Commands under way are lost.
  void Stop();

  // The queues take turns. Null if all are full.
  HostQueue* QueueWithRoom();
  const ControllerFacts& controller() const { return controller_; }

 private:
  class AdminCommand;
  using Callback = std::function<void(Outcome outcome, uint64_t result, Bytes data)>;
  using Continuation = std::function<void(uint64_t result, Bytes data)>;

  void Fail(const Status& why);
  void Execute(HostQueue& queue, const Command& command, std::vector<uint8_t> data, Callback callback);
  // On the admin queue. A failure ends the association.
  void Require(std::string_view what, const Command& command, size_t reply_bytes, Continuation then);

  // The steps of coming up, in order.
  void OpenQueue(uint16_t queue_id, uint32_t entries);
  void Connect(HostQueue& queue, uint16_t queue_id, uint32_t entries);
  Status ConnectError(Outcome outcome, uint64_t result) const;
  void Enable();
  void AwaitReady();
  void ReadIdentity();
  void OpenIoQueues();
  void WatchNamespaces();

  void RequestEvent();
  void OnScanned(StatusOr<NamespaceList> namespaces);
  void CheckPulse();

  Loop& loop_;
  PathSpec spec_;
  Events events_;
  Dial dial_;
  bool stopped_ = false;
  ControllerFacts controller_;
  bool sends_notices_ = false;
  // By queue id, so the admin queue is first.
  std::vector<HostQueue*> queues_;
  size_t connected_io_queues_ = 0;
  size_t last_used_ = 0;
  NamespaceScan scan_;
  bool awaiting_pulse_ = false;
  Timer deadline_;
  Timer ready_poll_;
  Timer pulse_;
};

}  // namespace tutti::blockd::nvme
