#include "blockd/target_table.h"

#include <algorithm>

#include "blockd/nvme_fields.h"

namespace tutti::blockd {
namespace {

constexpr uint32_t kDefaultHighestNsid = 1024;

Status CheckAscii(std::string_view what, const std::string& text, size_t most) {
  if (text.size() <= most &&
      std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; })) {
    return OkStatus();
  }
  return InvalidArgument("the {} {} must be at most {} printable ASCII characters", what, Quote(text), most);
}

StatusOr<nvme::Subsystem::Identity> ToIdentity(const std::string& nqn, const SubsystemConfig& config) {
  RETURN_IF_ERROR(CheckNqn("subsystem's", nqn));
  RETURN_IF_ERROR(
      CheckAscii("serial number", config.serial_number(), nvme::about_controller::kSerialNumber.size));
  RETURN_IF_ERROR(
      CheckAscii("model number", config.model_number(), nvme::about_controller::kModelNumber.size));
  ASSIGN_OR_RETURN(const uint32_t highest_nsid,
                   NumberWithin("the number of namespaces", config.max_namespaces(), 1,
                                nvme::kAllNamespaces - 1, kDefaultHighestNsid));
  return nvme::Subsystem::Identity{nqn, config.serial_number(), config.model_number(), highest_nsid};
}

StatusOr<nvme::ControllerLimits> ToLimits(uint32_t id, const ControllerConfig& config) {
  if (id > nvme::kMaxControllerId)
    return InvalidArgument("ids above {} are reserved", nvme::kMaxControllerId);
  nvme::ControllerLimits limits{.namespaces = config.max_namespaces()};
  ASSIGN_OR_RETURN(limits.io_queues,
                   NumberWithin("the number of queues", config.max_io_queues(), 1, 0xffff, limits.io_queues));
  ASSIGN_OR_RETURN(limits.queue_entries, NumberWithin("the queue size", config.max_queue_entries(), 2,
                                                      kMaxQueueEntries, limits.queue_entries));
  return limits;
}

StatusOr<uint32_t> HintInBlocks(std::string_view what, uint32_t bytes, uint32_t block_size) {
  if (bytes % block_size == 0 && bytes <= nvme::kMaxTransferBytes) return bytes / block_size;
  return InvalidArgument("the {} {} must be a multiple of the block size {}, and at most {}", what, bytes,
                         block_size, nvme::kMaxTransferBytes);
}

void ReportControllers(const nvme::Subsystem& subsystem, Detail detail, SubsystemState& state) {
  for (const auto& declared : subsystem.contents().controllers) {
    ReportCounters(*subsystem.MeterOf(declared.first), detail,
                   (*state.mutable_controllers())[declared.first]);
  }
  for (const auto& [id, controller] : subsystem.connected()) {
    ControllerState& reported = (*state.mutable_controllers())[id];
    reported.set_host_nqn(Printable(controller->host().nqn));
    reported.set_host_address(controller->host().address.ToString());
    reported.set_enabled(controller->enabled());
    reported.set_io_queues(controller->io_queues());
    ReportCounters(*controller->meter(), detail, reported);
  }
}

}  // namespace

bool TargetTable::Converge(const Config& wanted) {
  bool all_ready = true;
  std::erase_if(subsystems_, [&](const auto& item) {
    if (wanted.subsystems().contains(item.first)) return false;
    directory_.Remove(item.first);
    return true;
  });
  for (const auto& [nqn, config] : wanted.subsystems()) {
    SubsystemEntry& entry = subsystems_[nqn];
    entry.problem = Serve(nqn, config, entry);
    if (!entry.problem.ok()) {
      directory_.Remove(nqn);
      entry.namespaces.clear();
    }
    for (const auto& item : entry.namespaces) all_ready &= item.second.space.ok();
  }
  return ports_.Converge(wanted) && all_ready;
}

Status TargetTable::Serve(const std::string& nqn, const SubsystemConfig& config, SubsystemEntry& entry) {
  ASSIGN_OR_RETURN(const nvme::Subsystem::Identity identity, ToIdentity(nqn, config));
  nvme::Subsystem::Contents contents{
      .allow_any_host = config.allow_any_host(),
      .allowed_hosts = {config.allowed_hosts().begin(), config.allowed_hosts().end()}};
  for (const auto& [id, controller] : config.controllers()) {
    ASSIGN_OR_RETURN(contents.controllers[static_cast<uint16_t>(id)],
                     Annotate(ToLimits(id, controller), fmt::format("controller {}", id)));
  }
  std::map<uint32_t, NamespaceEntry> before = std::exchange(entry.namespaces, {});
  for (const auto& [nsid, space] : config.namespaces()) {
    NamespaceEntry& made = entry.namespaces[nsid];
    made.config = space;
    made.space = nsid >= 1 && nsid <= identity.highest_nsid
                     ? Show(space, before[nsid])
                     : InvalidArgument("the NSID {} is not from 1 to {}", nsid, identity.highest_nsid);
    if (made.space.ok()) contents.namespaces[nsid] = *made.space;
  }
  std::shared_ptr<nvme::Subsystem> subsystem = directory_.Find(nqn);
  if (!subsystem || subsystem->identity() != identity) {
    subsystem = std::make_shared<nvme::Subsystem>(identity, on_change_);
  }
  directory_.Put(subsystem, std::move(contents));
  return OkStatus();
}

StatusOr<std::shared_ptr<const nvme::Namespace>> TargetTable::Show(const NamespaceConfig& config,
                                                                   const NamespaceEntry& before) const {
  ASSIGN_OR_RETURN(std::shared_ptr<Device> device, devices_.Find(config.device()));
  if (before.space.ok() && (*before.space)->window->device() == device && SameConfig(before.config, config)) {
    return before.space;
  }
  auto space = std::make_shared<nvme::Namespace>();
  ASSIGN_OR_RETURN(space->window,
                   Window::Open(std::move(device), {config.block_size(), config.size_bytes()}));
  RETURN_IF_ERROR(ReadId("an NGUID", config.nguid(), space->ids.nguid));
  RETURN_IF_ERROR(ReadId("an EUI-64", config.eui64(), space->ids.eui64));
  RETURN_IF_ERROR(ReadId("a UUID", config.uuid(), space->ids.uuid));
  const uint32_t block_size = space->window->geometry().block_size;
  ASSIGN_OR_RETURN(space->optimal_write,
                   HintInBlocks("optimal write size", config.optimal_write_bytes(), block_size));
  ASSIGN_OR_RETURN(space->write_granularity,
                   HintInBlocks("write granularity", config.write_granularity_bytes(), block_size));
  if (config.has_controller_id()) space->controller_id = config.controller_id();
  return space;
}

void TargetTable::Report(Detail detail, State& state) const {
  for (const auto& [nqn, entry] : subsystems_) {
    SubsystemState& reported = (*state.mutable_subsystems())[nqn];
    ReportProblem(entry.problem, reported);
    if (!entry.problem.ok()) continue;
    nvme::Subsystem& subsystem = *directory_.Find(nqn);
    ReportCounters(subsystem.meter(), detail, reported);
    ReportControllers(subsystem, detail, reported);
    for (const auto& [nsid, made] : entry.namespaces) {
      NamespaceState& space = (*reported.mutable_namespaces())[nsid];
      ReportProblem(made.space.status(), space);
      if (!made.space.ok()) continue;
      ReportGeometry((*made.space)->window->geometry(), space);
      ReportCounters((*made.space)->window->meter(), detail, space);
    }
  }
  ports_.Report(state);
}

}  // namespace tutti::blockd
