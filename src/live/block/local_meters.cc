#include "live/block/local_meters.h"

#include "cloud/block/export_tree.h"
#include "cloud/block/exports.h"

namespace tutti::live {
namespace {

void AddCounts(const blockd::Counters::Operation& from, v1::BlockStats::Counts& to) {
  const auto plus = [](int64_t sum, uint64_t more) { return sum + static_cast<int64_t>(more); };
  to.set_operations(plus(to.operations(), from.count()));
  to.set_bytes(plus(to.bytes(), from.bytes()));
  to.set_errors(plus(to.errors(), from.errors()));
  to.set_total_latency_ns(plus(to.total_latency_ns(), from.total_latency_ns()));
  to.set_max_latency_ns(std::max(to.max_latency_ns(), static_cast<int64_t>(from.max_latency_ns())));
}

void AddCounters(const blockd::Counters& from, v1::BlockStats& to) {
  AddCounts(from.read(), *to.mutable_read());
  AddCounts(from.write(), *to.mutable_write());
  AddCounts(from.flush(), *to.mutable_flush());
  AddCounts(from.trim(), *to.mutable_trim());
  AddCounts(from.write_zeroes(), *to.mutable_write_zeroes());
}

template <class Map, class Key>
void AddEntry(const Map& map, const Key& key, v1::BlockStats& stats) {
  if (const auto found = map.find(key); found != map.end()) AddCounters(found->second.counters(), stats);
}

void AddRemote(const blockd::State& state, const v1::RemoteController& remote, v1::BlockStats& stats) {
  const auto subsystem = state.remotes().find(remote.spec().nqn());
  if (subsystem == state.remotes().end()) return;
  const auto path = subsystem->second.paths().find(remote.metadata().name());
  if (path == subsystem->second.paths().end()) return;
  AddCounters(path->second.counters(), stats);
  stats.set_connects(stats.connects() + static_cast<int64_t>(path->second.connects()));
  stats.set_digest_errors(stats.digest_errors() + static_cast<int64_t>(path->second.digest_errors()));
}

void AddTarget(const blockd::State& state, const block::ExportTree& tree, const v1::Export& item,
               v1::BlockStats& stats) {
  const v1::Export* const top = item.spec().parent().empty() ? &item : tree.Find(item.spec().parent());
  if (top == nullptr || !state.subsystems().contains(top->spec().nqn())) return;
  const blockd::SubsystemState& subsystem = state.subsystems().at(top->spec().nqn());
  const auto number = static_cast<uint32_t>(item.spec().number());
  if (top == &item) {
    AddCounters(subsystem.counters(), stats);
  } else if (item.spec().type() == v1::ExportSpec::NVME_NAMESPACE) {
    AddEntry(subsystem.namespaces(), number, stats);
  } else if (item.spec().pcie_port() == 0) {
    AddEntry(subsystem.controllers(), number, stats);
  }
}

void AddExport(const blockd::State& state, const block::ExportTree& tree, const v1::Export& item,
               v1::BlockStats& stats) {
  AddEntry(state.exports(), item.metadata().name(), stats);
  const bool one_guest = item.spec().type() == v1::ExportSpec::NVME_CONTROLLER;
  for (const v1::Export* disk : tree.DisksOf(item)) {
    for (const block::ExportGuest& guest : disk->status().guests()) {
      if (!one_guest || guest.pcie_port() == item.spec().pcie_port())
        AddEntry(state.exports(), block::GuestSocketName(*disk, guest.pcie_port()), stats);
    }
  }
  AddTarget(state, tree, item, stats);
}

}  // namespace

StatusOr<v1::BlockStats> LocalMeters::Measure(core::Reader& reader, const std::vector<core::Key>& keys) {
  ASSIGN_OR_RETURN(const blockd::State state, supervisor_.Look());
  ASSIGN_OR_RETURN(const block::ExportTree tree, block::ExportTree::Load(reader));
  v1::BlockStats stats;
  AddCounters({}, stats);
  for (const core::Key& key : keys) {
    ASSIGN_OR_RETURN(const core::Resource resource, reader.GetAny(key));
    const auto* const type = resource.message().GetDescriptor();
    if (type == v1::BlockDevice::descriptor()) AddEntry(state.devices(), key.name, stats);
    if (type == v1::RemoteController::descriptor())
      AddRemote(state, resource.as<v1::RemoteController>(), stats);
    if (type == v1::Export::descriptor()) AddExport(state, tree, resource.as<v1::Export>(), stats);
  }
  return stats;
}

}  // namespace tutti::live
