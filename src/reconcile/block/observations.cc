#include "reconcile/block/observations.h"

#include <set>

#include "base/strings.h"
#include "drivers/blockd/client.h"

namespace tutti::reconcile {
namespace {

// Whether a controller of the target is, or shows, this export.
bool Serves(const blockd::SubsystemState& subsystem, uint32_t controller_id, const block::ExportTree& tree,
            const v1::Export& item) {
  const auto number = static_cast<uint32_t>(item.spec().number());
  if (item.spec().type() == v1::ExportSpec::NVME_SUBSYSTEM) return true;
  if (item.spec().type() == v1::ExportSpec::NVME_CONTROLLER)
    return item.spec().pcie_port() == 0 && number == controller_id;
  const v1::Export* const only = tree.Find(item.spec().controller());
  const auto disk = subsystem.namespaces().find(number);
  return disk != subsystem.namespaces().end() && !disk->second.has_problem() &&
         (only == nullptr || static_cast<uint32_t>(only->spec().number()) == controller_id);
}

}  // namespace

SeenExport SeeExport(const blockd::State& state, const block::ExportTree& tree, const v1::Export& item) {
  SeenExport seen{.problem = blockd::ToStatus(EntryIn(state.exports(), item.metadata().name()).problem())};
  const v1::Export* const top = item.spec().parent().empty() ? &item : tree.Find(item.spec().parent());
  if (top == nullptr || !state.subsystems().contains(top->spec().nqn())) return seen;
  const blockd::SubsystemState& subsystem = state.subsystems().at(top->spec().nqn());
  if (top == &item) {
    seen.problem = blockd::ToStatus(subsystem.problem());
    for (const auto& [wanted, listener] : state.target_addresses()) {
      if (!listener.has_problem()) seen.tcp_addresses.push_back(listener.bound_address());
    }
    std::ranges::sort(seen.tcp_addresses);
  }
  if (item.spec().type() == v1::ExportSpec::NVME_NAMESPACE) {
    const auto nsid = static_cast<uint32_t>(item.spec().number());
    seen.problem = blockd::ToStatus(EntryIn(subsystem.namespaces(), nsid).problem());
  }
  std::set<std::string> hosts;
  for (const auto& [id, controller] : subsystem.controllers()) {
    if (controller.enabled() && Serves(subsystem, id, tree, item))
      hosts.insert(Printable(controller.host_nqn()));
  }
  seen.tcp_hosts.assign(hosts.begin(), hosts.end());
  return seen;
}

const blockd::PathState& SeePath(const blockd::State& state, const v1::RemoteController& remote) {
  return EntryIn(EntryIn(state.remotes(), remote.spec().nqn()).paths(), remote.metadata().name());
}

std::string Fingerprint(const blockd::State& state, const v1::BlockDevice& device) {
  const blockd::DeviceState& seen = EntryIn(state.devices(), device.metadata().name());
  return fmt::format("{} {} {}", seen.block_size(), seen.size_bytes(), seen.problem().message());
}

std::string Fingerprint(const blockd::State& state, const v1::RemoteController& remote) {
  const blockd::PathState& path = SeePath(state, remote);
  std::set<std::string> namespaces;
  for (const auto& [nsid, disk] : EntryIn(state.remotes(), remote.spec().nqn()).namespaces())
    namespaces.insert(fmt::format("{}:{}", nsid, disk.SerializeAsString()));
  return fmt::format("{} {} {} {} {}", path.live(), path.resets(), path.connects(), path.problem().message(),
                     Join(namespaces, " "));
}

std::string Fingerprint(const SeenExport& seen) {
  return fmt::format("{} {} {}", MessageOf(seen.problem), Join(seen.tcp_addresses, " "),
                     Join(seen.tcp_hosts, " "));
}

}  // namespace tutti::reconcile
