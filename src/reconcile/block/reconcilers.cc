#include "reconcile/block/reconcilers.h"

#include "cloud/block/exports.h"
#include "cloud/compute/vms.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/pool.pb.h"

namespace tutti::reconcile {
namespace {

// The machines that have, or should have, an export or anything in it.
StatusOr<std::vector<core::Key>> MachinesOfExport(core::Reader& reader, const core::Key& key) {
  ASSIGN_OR_RETURN(const block::ExportTree tree, block::ExportTree::Load(reader));
  std::vector<core::Key> machines;
  const v1::Export* const item = tree.Find(key.name);
  if (item == nullptr) return machines;
  block::Exports concerned = tree.DisksOf(*item);
  concerned.push_back(item);
  std::set<int> ports;
  for (const v1::Export* one : concerned) {
    ports.merge(tree.PortsOf(*one));
    for (const block::ExportGuest& guest : one->status().guests()) ports.insert(guest.pcie_port());
  }
  for (const int port : ports) {
    ASSIGN_OR_RETURN(const std::optional<v1::Vm> vm, compute::FindVmAtPciePort(reader, port));
    if (vm) machines.push_back(core::KeyOf(*vm));
  }
  return machines;
}

// The pass of any one subsystem brings the target's addresses up to date, and wakes the others.
StatusOr<std::vector<core::Key>> OneSubsystem(core::Reader& reader, const core::Key& /*network*/) {
  ASSIGN_OR_RETURN(const block::ExportTree tree, block::ExportTree::Load(reader));
  for (const auto& [name, item] : tree.all()) {
    if (item.spec().type() == v1::ExportSpec::NVME_SUBSYSTEM && !core::IsDeleting(item))
      return std::vector{core::KeyOf(item)};
  }
  return std::vector<core::Key>();
}

// Each has the path of its file on record, and a pool's folder moves with the data folder.
StatusOr<std::vector<core::Key>> DevicesOnVolumes(core::Reader& reader, const core::Key& /*pool*/) {
  ASSIGN_OR_RETURN(const std::vector<v1::BlockDevice> devices, reader.ListAll<v1::BlockDevice>());
  std::vector<core::Key> keys;
  for (const v1::BlockDevice& device : devices) {
    if (device.spec().type() == v1::BlockDeviceSpec::VOLUME) keys.push_back(core::KeyOf(device));
  }
  return keys;
}

}  // namespace

BlockReconcilers::BlockReconcilers(Runner& runner, blockd::Supervisor& supervisor, DataPathSettings settings)
    : data_path_(supervisor, std::move(settings), [&runner](const core::Key& key) { runner.Wake(key); }) {
  runner.Add(devices_);
  runner.Add(exports_);
  runner.Add(remotes_);
  runner.WakeOnChange<v1::Export>(MachinesOfExport);
  runner.WakeOnChange<v1::Pool>(DevicesOnVolumes);
  if (!data_path_.settings().router_ports.empty()) runner.WakeOnChange<v1::Network>(OneSubsystem);
  runner.AddCheck(std::bind_front(&DataPath::Audit, &data_path_));
}

}  // namespace tutti::reconcile
