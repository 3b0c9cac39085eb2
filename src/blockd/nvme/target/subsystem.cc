#include "blockd/nvme/target/subsystem.h"

#include "blockd/nvme/target/controller.h"

namespace tutti::blockd::nvme {
namespace {

constexpr uint16_t kMaxControllersOnDemand = 256;

}  // namespace

void Subsystem::Update(Contents contents) {
  contents_ = std::move(contents);
  std::erase_if(declared_meters_,
                [&](const auto& item) { return !contents_.controllers.contains(item.first); });
  for (const auto& item : contents_.controllers) {
    if (!declared_meters_.contains(item.first)) declared_meters_[item.first] = MeterOf(item.first);
  }
  for (const auto& [id, controller] : std::map(connected_)) {
    if (Allows(controller->host().nqn) && LimitsOf(id) == controller->limits()) {
      controller->RefreshNamespaces();
    } else {
      controller->End(OkStatus());
    }
  }
}

bool Subsystem::Allows(const std::string& host_nqn) const {
  return contents_.allow_any_host || contents_.allowed_hosts.contains(host_nqn);
}

std::optional<ControllerLimits> Subsystem::LimitsOf(uint16_t controller_id) const {
  if (contents_.controllers.contains(controller_id)) return contents_.controllers.at(controller_id);
  if (contents_.controllers.empty() && controller_id >= 1 && controller_id <= kMaxControllersOnDemand) {
    return ControllerLimits{};
  }
  return std::nullopt;
}

std::optional<uint16_t> Subsystem::FreeControllerId() const {
  for (const auto& item : contents_.controllers) {
    if (!connected_.contains(item.first)) return item.first;
  }
  for (uint16_t id = 1; contents_.controllers.empty() && id <= kMaxControllersOnDemand; ++id) {
    if (!connected_.contains(id)) return id;
  }
  return std::nullopt;
}

Namespaces Subsystem::NamespacesOf(uint16_t controller_id) const {
  const size_t limit = LimitsOf(controller_id).value_or(ControllerLimits{}).namespaces;
  Namespaces shown;
  for (const auto& [nsid, space] : contents_.namespaces) {
    if (limit != 0 && shown.size() == limit) break;
    if (space->controller_id.value_or(controller_id) == controller_id) shown[nsid] = space;
  }
  return shown;
}

std::shared_ptr<Meter> Subsystem::MeterOf(uint16_t controller_id) const {
  if (connected_.contains(controller_id)) return connected_.at(controller_id)->meter();
  return declared_meters_.contains(controller_id) ? declared_meters_.at(controller_id)
                                                  : std::make_shared<Meter>();
}

void Subsystem::Attach(Controller& controller) {
  connected_[controller.id()] = &controller;
  NoteChange();
}

void Subsystem::Detach(const Controller& controller) {
  connected_.erase(controller.id());
  NoteChange();
}

}  // namespace tutti::blockd::nvme
