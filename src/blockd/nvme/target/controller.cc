#include "blockd/nvme/target/controller.h"

#include "base/log.h"
#include "blockd/nvme/target/pages.h"

namespace tutti::blockd::nvme {
namespace {

// A host that asks for no keep-alive may still not sit on a discovery controller.
constexpr Duration kDiscoveryIdleTimeout = 2min;
constexpr uint32_t kSaveFeature = 1U << 31U;
constexpr uint32_t kRetainEvent = 1U << 15U;

uint64_t Capabilities(const ControllerLimits& limits) {
  constexpr uint64_t kContiguousQueues = 1U << 16U;
  constexpr uint64_t kReadyWithin15Seconds = 30U << 24U;
  constexpr uint64_t kNvmCommandSet = uint64_t{1} << 37U;
  return (limits.queue_entries - 1) | kContiguousQueues | kReadyWithin15Seconds | kNvmCommandSet;
}

}  // namespace

// Flushes one namespace when the host shuts the controller down.
class Controller::LastFlush final : public IoRequest {
 public:
  static void Start(std::shared_ptr<Controller> controller, std::shared_ptr<Window> window) {
    auto flush = std::make_shared<LastFlush>();
    flush->self_ = flush;
    flush->controller_ = std::move(controller);
    flush->window_ = std::move(window);
    flush->io = {.op = Op::kFlush};
    flush->window_->device()->Submit(*flush);
  }

 private:
  void OnDone(int error) override {
    controller_->NoteFlushed(error != 0);
    controller_->loop_.Dispose(std::move(self_));
  }

  std::shared_ptr<LastFlush> self_;
  std::shared_ptr<Controller> controller_;
  std::shared_ptr<Window> window_;
};

Controller::Controller(Loop& loop, Setup setup)
    : loop_(loop),
      setup_(std::move(setup)),
      limits_(subsystem().LimitsOf(id()).value_or(ControllerLimits{})),
      namespaces_(subsystem().NamespacesOf(id())),
      meter_(subsystem().MeterOf(id())),
      keep_alive_(loop, [this] { End(DeadlineExceeded("its keep-alive timer ran out")); }) {
  subsystem().Attach(*this);
  RestartKeepAlive();
}

bool Controller::AddQueue(uint16_t queue_id, Connection& queue) {
  if (queue_id > (is_discovery() ? 0 : limits_.io_queues) || !queues_.emplace(queue_id, &queue).second) {
    return false;
  }
  subsystem().NoteChange();
  return true;
}

void Controller::RemoveQueue(uint16_t queue_id, const Status& why) {
  if (ended_) return;
  queues_.erase(queue_id);
  subsystem().NoteChange();
  if (queue_id == 0) End(why);
}

void Controller::End(const Status& why) {
  if (std::exchange(ended_, true)) return;
  if (absl::IsDeadlineExceeded(why)) {
    LogWarning("{} lost the host {}: {}", subsystem().identity().nqn, host().nqn, MessageOf(why));
  }
  keep_alive_.Stop();
  namespaces_.clear();
  subsystem().Detach(*this);
  for (const auto& item : std::exchange(queues_, {})) item.second->Close(OkStatus());
}

void Controller::RestartKeepAlive() {
  keep_alive_.Stop();
  if (setup_.keep_alive_ms != 0) {
    // Rounded up to the step of one second that Identify gives.
    keep_alive_.Start(
        std::chrono::ceil<std::chrono::seconds>(std::chrono::milliseconds(setup_.keep_alive_ms)));
  } else if (is_discovery()) {
    keep_alive_.Start(kDiscoveryIdleTimeout);
  }
}

std::optional<Answer> Controller::Execute(const Command& command, std::span<uint8_t> data) {
  if (command.opcode == kFabrics) return AccessProperty(command);
  if ((status_ & kReady) == 0) return Answer{kSequenceError};
  switch (command.opcode) {
    case kIdentify:
      return Identify(command, data);
    case kGetLogPage:
      return GetLog(command, data);
    case kSetFeatures:
    case kGetFeatures:
      return AccessFeature(command);
    case kKeepAlive:
      RestartKeepAlive();
      return Answer{};
    case kAbort:
      return Answer{.result = 1};  // "Not aborted": a device cannot give a request back.
    case kAsyncEventRequest:
      if (event_requests_.size() == kMaxEventRequests) return Answer{kTooManyEventRequests};
      event_requests_.push_back(command.id);
      SendDueEvent();
      return std::nullopt;
    default:
      return Answer{kInvalidOpcode};
  }
}

Answer Controller::AccessProperty(const Command& command) {
  const uint32_t property = command.dword11;
  const bool wide = (command.dword10 & 7U) == 1;
  if (command.fabrics_type() != kPropertySet && command.fabrics_type() != kPropertyGet)
    return {kInvalidOpcode};
  if (wide != (property == kCapabilities)) return {kInvalidField};
  if (command.fabrics_type() == kPropertySet) {
    if (property != kConfiguration) return {kInvalidField};
    Configure(command.dword12);
    return {};
  }
  switch (property) {
    case kCapabilities:
      return {.result = Capabilities(limits_)};
    case kVersion:
      return {.result = kSpecificationVersion};
    case kConfiguration:
      return {.result = configuration_};
    case kControllerStatus:
      return {.result = status_};
    default:
      return {kInvalidField};
  }
}

void Controller::Configure(uint32_t configuration) {
  const uint32_t before = std::exchange(configuration_, configuration);
  const uint32_t raised = configuration & ~before;
  if ((raised & kEnable) != 0) status_ = kReady;
  if ((before & ~configuration & kEnable) != 0) {  // A reset.
    status_ = 0;
    event_mask_ = 0;
    event_requests_.clear();
    notice_sent_ = false;
    while (io_queues() > 0) queues_.rbegin()->second->Close(OkStatus());
  }
  if ((raised & kShutdownNotice) != 0) ShutDown();
  subsystem().NoteChange();
}

void Controller::ShutDown() {
  status_ = (status_ & ~kShutDown) | kShuttingDown;
  if (last_flushes_ > 0) return;
  last_flushes_ = namespaces_.size() + 1;
  for (const auto& item : namespaces_) LastFlush::Start(shared_from_this(), item.second->window);
  NoteFlushed(false);
}

void Controller::NoteFlushed(bool failed) {
  if (failed) status_ |= kFatal;
  if (--last_flushes_ == 0 && (status_ & kShuttingDown) != 0) status_ ^= kShuttingDown | kShutDown;
}

Answer Controller::Identify(const Command& command, std::span<uint8_t> data) const {
  if (data.size() != kIdentifyBytes) return {kInvalidDataLength};
  const uint8_t kind = command.dword10 & 0xffU;
  if (kind == kAboutController) {
    DescribeController(*this, data);
    return {};
  }
  if (is_discovery()) return {kInvalidField};
  const bool valid = command.nsid != 0 && command.nsid <= subsystem().identity().highest_nsid;
  const auto active = namespaces_.find(command.nsid);
  switch (kind) {
    case kAboutNamespace:  // One that is valid but not active is described by zeros.
      if (active != namespaces_.end()) DescribeNamespace(*active->second, data);
      return {valid ? kSuccess : kInvalidNamespace};
    case kActiveNamespaces:
      ListNamespaces(namespaces_, command.nsid, data);
      return {command.nsid < kAllNamespaces - 1 ? kSuccess : kInvalidNamespace};
    case kNamespaceIdentifiers:
      if (active == namespaces_.end()) return {kInvalidNamespace};
      ListIdentifiers(active->second->ids, data);
      return {};
    case kAboutNamespaceInCommandSet:  // Zeros say that the NVM command set has no further limits.
    case kAboutControllerInCommandSet:
      return {command.dword11 >> 24U == 0 ? kSuccess : kInvalidField};
    default:
      return {kInvalidField};
  }
}

Answer Controller::GetLog(const Command& command, std::span<uint8_t> data) {
  const uint8_t page = command.dword10 & 0xffU;
  const uint64_t dwords = uint64_t{command.dword10 >> 16U | command.dword11 << 16U} + 1;
  const uint64_t offset = JoinDwords(command.dword12, command.dword13);
  if (dwords * 4 != data.size()) return {kInvalidDataLength};
  if (is_discovery() != (page == kDiscoveryLog)) return {kInvalidLogPage};
  std::vector<uint8_t> log;
  switch (page) {
    case kDiscoveryLog:
      log = setup_.discovery_log();
      break;
    case kErrorLog:
      log.resize(64);  // One entry, unused.
      break;
    case kHealthLog:
      log = HealthLog(*meter_);
      break;
    case kFirmwareLog:
      log = FirmwareLog();
      break;
    case kChangedNamespacesLog:
      log = ChangedNamespacesLog(changed_nsids_);
      break;
    default:
      return {kInvalidLogPage};
  }
  if (offset > log.size() || offset % 4 != 0) return {kInvalidField};
  std::copy_n(log.data() + offset, std::min(data.size(), log.size() - offset), data.begin());
  if (page == kChangedNamespacesLog && (command.dword10 & kRetainEvent) == 0) {
    changed_nsids_.clear();
    notice_sent_ = false;
  }
  return {};
}

Answer Controller::AccessFeature(const Command& command) {
  const bool set = command.opcode == kSetFeatures;
  if (set && (command.dword10 & kSaveFeature) != 0) return {kNotSaveable};
  switch (command.dword10 & 0xffU) {
    case kQueueCount:  // Whatever the host asks for, it may have the limit.
      if (is_discovery()) return {kInvalidField};
      return {.result = (limits_.io_queues - 1) * 0x10001U};
    case kWriteCache:
      if (set) write_cache_ = (command.dword11 & 1U) != 0;
      return {.result = write_cache_ ? 1U : 0U};
    case kEventMask:
      if (set) event_mask_ = command.dword11;
      SendDueEvent();
      return {.result = event_mask_};
    case kKeepAliveTimer:
      if (set) {
        setup_.keep_alive_ms = command.dword11;
        RestartKeepAlive();
      }
      return {.result = setup_.keep_alive_ms};
    default:
      return {kInvalidField};
  }
}

void Controller::RefreshNamespaces() {
  Namespaces before = std::exchange(namespaces_, subsystem().NamespacesOf(id()));
  for (const auto& [nsid, space] : namespaces_) {
    if (before[nsid] != space) changed_nsids_.insert(nsid);
    before.erase(nsid);
  }
  for (const auto& gone : before) changed_nsids_.insert(gone.first);
  SendDueEvent();
}

void Controller::SendDueEvent() {
  if (changed_nsids_.empty() || notice_sent_ || event_requests_.empty() ||
      (event_mask_ & kNamespaceNotices) == 0) {
    return;
  }
  notice_sent_ = true;
  setup_.send_event(event_requests_.back(), kNamespacesChangedEvent);
  event_requests_.pop_back();
}

}  // namespace tutti::blockd::nvme
