#include "blockd/nvme/initiator/association.h"

#include <algorithm>

#include "base/strings.h"

namespace tutti::blockd::nvme {
namespace {

// A controller that still answers keep-alives, but not a command for this long, is connected afresh.
constexpr Duration kCommandTimeout = 30s;
// Commands of 64 bytes and completions of 16, as powers of two.
constexpr uint32_t kEntrySizes = 6U << 16U | 4U << 20U;

int64_t Milliseconds(Duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
}

Command GetProperty(Property property) {
  return {.opcode = kFabrics,
          .nsid = kPropertyGet,
          .dword10 = property == kCapabilities ? 1U : 0U,  // Whether it has 64 bits.
          .dword11 = property};
}

}  // namespace

// Owns itself while it is under way.
class Association::AdminCommand final : public HostCommand {
 public:
  AdminCommand(const Command& wire, std::vector<uint8_t> bytes, Callback callback)
      : bytes_(std::move(bytes)), callback_(std::move(callback)) {
    command = wire;
    data = bytes_;
  }

 private:
  void OnCompleted(Outcome outcome, uint64_t result) override {
    const std::unique_ptr<AdminCommand> self(this);
    callback_(outcome, result, bytes_);
  }

  void OnLost() override { delete this; }

  std::vector<uint8_t> bytes_;
  Callback callback_;
};

Association::Association(Loop& loop, PathSpec spec, Events events, Dial dial)
    : loop_(loop),
      spec_(std::move(spec)),
      events_(std::move(events)),
      dial_(std::move(dial)),
      scan_(
          [this](IdentifyKind kind, uint32_t nsid, NamespaceScan::PageCallback on_page) {
            if (stopped_) return;
            Execute(*queues_[0], {.opcode = kIdentify, .nsid = nsid, .dword10 = kind},
                    std::vector<uint8_t>(kIdentifyBytes),
                    [on_page = std::move(on_page)](Outcome outcome, uint64_t, Bytes page) {
                      on_page(outcome, page);
                    });
          },
          std::bind_front(&Association::OnScanned, this)),
      deadline_(
          loop,
          [this] { Fail(DeadlineExceeded("no answer within {} ms", Milliseconds(spec_.connect_timeout))); }),
      ready_poll_(loop, [this] { AwaitReady(); }),
      pulse_(loop, [this] { CheckPulse(); }) {}

void Association::Start() {
  deadline_.Start(spec_.connect_timeout);
  OpenQueue(0, kAdminQueueEntries);
}

void Association::Stop() {
  stopped_ = true;
  for (Timer* timer : {&deadline_, &ready_poll_, &pulse_}) timer->Stop();
  for (HostQueue* queue : std::exchange(queues_, {})) queue->Close(OkStatus());
}

void Association::Fail(const Status& why) {
  if (stopped_) return;
  Stop();
  events_.on_failure(why);
}

void Association::Execute(HostQueue& queue, const Command& command, std::vector<uint8_t> data,
                          Callback callback) {
  if (!queue.has_room()) return Fail(Internal("the controller leaves admin commands unanswered"));
  queue.Submit(*new AdminCommand(command, std::move(data), std::move(callback)));
}

void Association::Require(std::string_view what, const Command& command, size_t reply_bytes,
                          Continuation then) {
  if (stopped_) return;
  Execute(*queues_[0], command, std::vector<uint8_t>(reply_bytes),
          [this, what, then = std::move(then)](Outcome outcome, uint64_t result, Bytes data) {
            if (outcome == kSuccess) return then(result, data);
            const StatusCode code =
                outcome == kTransientTransportError ? StatusCode::kDataLoss : StatusCode::kUnavailable;
            Fail(Status(code, fmt::format("{} failed with {}", what, Describe(outcome))));
          });
}

void Association::OpenQueue(uint16_t queue_id, uint32_t entries) {
  StatusOr<Fd> socket = dial_(spec_.address);
  if (!socket.ok()) return Fail(socket.status());
  HostQueue::Setup setup{
      .digests = spec_.digests,
      .entries = entries,
      .capsule_data_bytes = controller_.capsule_data_bytes,
      .on_established = [this, queue_id, entries](HostQueue& queue) { Connect(queue, queue_id, entries); },
      .on_room = events_.on_room,
      .on_closed = [this](const Status& why) { Fail(why); }};
  queues_.push_back(&Connection::Open<HostQueue>(loop_, *std::move(socket), std::move(setup)));
}

void Association::Connect(HostQueue& queue, uint16_t queue_id, uint32_t entries) {
  std::vector<uint8_t> data(connect_data::kBytes);
  connect_data::kHostId.Set(data, spec_.host_id);
  connect_data::kControllerId.Set(data, queue_id == 0 ? kAnyController : controller_.id);
  connect_data::kSubsystemNqn.Set(data, spec_.subsystem_nqn);
  connect_data::kHostNqn.Set(data, spec_.host_nqn);
  const Command command{
      .opcode = kFabrics,
      .nsid = kConnect,
      .dword10 = uint32_t{queue_id} << 16U,
      .dword11 = entries - 1,
      .dword12 = static_cast<uint32_t>(queue_id == 0 ? Milliseconds(spec_.keep_alive_timeout) : 0)};
  Execute(queue, command, std::move(data), [this, queue_id](Outcome outcome, uint64_t result, Bytes) {
    if (const Status error = ConnectError(outcome, result); !error.ok()) return Fail(error);
    if (queue_id == 0) {
      controller_.id = result & 0xffffU;
      Enable();
    } else if (++connected_io_queues_ == controller_.io_queues) {
      WatchNamespaces();
    }
  });
}

Status Association::ConnectError(Outcome outcome, uint64_t result) const {
  constexpr uint32_t kAuthenticationRequired = 0b110U << 16U;
  switch (outcome) {
    case kSuccess:
      if ((result & kAuthenticationRequired) == 0) return OkStatus();
      return Unimplemented("the target demands authentication, which we do not offer");
    case kInvalidHost:
      return PermissionDenied("the target does not allow the host {}", spec_.host_nqn);
    case kControllerBusy:
      return ResourceExhausted("the subsystem has no free controller");
    case kTransientTransportError:
      return DataLoss("Connect failed with {}", Describe(outcome));
    case kInvalidConnectParameter:
      if (static_cast<uint32_t>(result) ==
          (connect_data::kFaultIsInData | connect_data::kSubsystemNqn.offset)) {
        return NotFound("the target has no subsystem {}", spec_.subsystem_nqn);
      }
      [[fallthrough]];
    default:
      return FailedPrecondition("the target refused Connect with {}", Describe(outcome));
  }
}

void Association::Enable() {
  Require("reading the capabilities", GetProperty(kCapabilities), 0, [this](uint64_t capabilities, Bytes) {
    const uint32_t most_entries = static_cast<uint32_t>(capabilities & 0xffffU) + 1;
    controller_.queue_entries = std::max(std::min(spec_.queue_entries, most_entries), 2U);
    const Command enable{.opcode = kFabrics,
                         .nsid = kPropertySet,
                         .dword11 = kConfiguration,
                         .dword12 = kEntrySizes | kEnable};
    Require("enabling the controller", enable, 0, [this](uint64_t, Bytes) { AwaitReady(); });
  });
}

void Association::AwaitReady() {
  Require("reading the status", GetProperty(kControllerStatus), 0, [this](uint64_t status, Bytes) {
    if ((status & kFatal) != 0) return Fail(Unavailable("the controller reports a fatal error"));
    if ((status & kReady) == 0) return ready_poll_.Start(10ms);
    pulse_.Start(spec_.keep_alive_timeout / 4);
    ReadIdentity();
  });
}

void Association::ReadIdentity() {
  const Command identify{.opcode = kIdentify, .dword10 = kAboutController};
  Require("Identify", identify, kIdentifyBytes, [this](uint64_t, Bytes page) {
    using namespace about_controller;  // NOLINT(google-build-using-namespace)
    controller_.serial_number = Printable(kSerialNumber.Get(page));
    controller_.model_number = Printable(kModelNumber.Get(page));
    // In pages, which have at least 4 KiB. 0 means no limit.
    if (const unsigned shift = kMaxTransferShift.Get(page); shift > 0 && shift < 16) {
      controller_.max_transfer_bytes = std::min(4096U << shift, kMaxTransferBytes);
    }
    const uint64_t capsule_bytes = uint64_t{kCommandCapsuleSize.Get(page)} * 16;
    if (capsule_bytes > sizeof(Command) && kCapsuleDataOffset.Get(page) == 0) {
      controller_.capsule_data_bytes = std::min<uint64_t>(capsule_bytes - sizeof(Command), kMaxTransferBytes);
    }
    if (const uint32_t commands = kMaxCommands.Get(page); commands > 0) {
      controller_.queue_entries = std::min(controller_.queue_entries, commands + 1);
    }
    controller_.trims = (kOptionalCommands.Get(page) & kHasDatasetManagement) != 0;
    controller_.writes_zeroes = (kOptionalCommands.Get(page) & kHasWriteZeroes) != 0;
    sends_notices_ = (kOptionalEvents.Get(page) & kNamespaceNotices) != 0;
    OpenIoQueues();
  });
}

void Association::OpenIoQueues() {
  // The numbers of submission and of completion queues, each counted from 0.
  const Command ask{
      .opcode = kSetFeatures, .dword10 = kQueueCount, .dword11 = (spec_.io_queues - 1) * 0x10001U};
  Require("asking for queues", ask, 0, [this](uint64_t granted, Bytes) {
    const auto most = static_cast<uint32_t>(std::min(granted & 0xffffU, granted >> 16U & 0xffffU)) + 1;
    controller_.io_queues = std::min(spec_.io_queues, most);
    for (uint32_t id = 1; id <= controller_.io_queues && !stopped_; ++id) {
      OpenQueue(static_cast<uint16_t>(id), controller_.queue_entries);
    }
  });
}

void Association::WatchNamespaces() {
  if (!sends_notices_) return scan_.Start();
  const Command subscribe{.opcode = kSetFeatures, .dword10 = kEventMask, .dword11 = kNamespaceNotices};
  Require("asking for notices", subscribe, 0, [this](uint64_t, Bytes) {
    RequestEvent();
    scan_.Start();
  });
}

void Association::RequestEvent() {
  Require("waiting for an event", {.opcode = kAsyncEventRequest}, 0, [this](uint64_t event, Bytes) {
    if ((event & 0xffff07U) != kNamespacesChangedEvent) return RequestEvent();
    // Reading the log lets the controller send the next notice.
    const Command read_log{.opcode = kGetLogPage,
                           .nsid = kAllNamespaces,
                           .dword10 = (kIdentifyBytes / 4 - 1) << 16U | kChangedNamespacesLog};
    Require("reading the changed namespaces", read_log, kIdentifyBytes, [this](uint64_t, Bytes) {
      RequestEvent();
      scan_.Start();
    });
  });
}

void Association::OnScanned(StatusOr<NamespaceList> namespaces) {
  if (!namespaces.ok()) return Fail(namespaces.status());
  deadline_.Stop();
  events_.on_namespaces(*std::move(namespaces));
}

void Association::CheckPulse() {
  const Instant now = Now();
  if (queues_[0]->HasCommandFromBefore(now - spec_.keep_alive_timeout)) {
    return Fail(
        DeadlineExceeded("no answer to a keep-alive within {} ms", Milliseconds(spec_.keep_alive_timeout)));
  }
  if (std::any_of(queues_.begin() + 1, queues_.end(), [now](const HostQueue* queue) {
        return queue->HasCommandFromBefore(now - kCommandTimeout);
      })) {
    return Fail(DeadlineExceeded("no answer to a command within {} ms", Milliseconds(kCommandTimeout)));
  }
  pulse_.Start(spec_.keep_alive_timeout / 4);
  if (std::exchange(awaiting_pulse_, true)) return;
  Require("a keep-alive", {.opcode = kKeepAlive}, 0, [this](uint64_t, Bytes) { awaiting_pulse_ = false; });
}

HostQueue* Association::QueueWithRoom() {
  for (size_t tried = 1; tried < queues_.size(); ++tried) {
    last_used_ = last_used_ + 1 < queues_.size() ? last_used_ + 1 : 1;
    if (queues_[last_used_]->has_room()) return queues_[last_used_];
  }
  return nullptr;
}

}  // namespace tutti::blockd::nvme
