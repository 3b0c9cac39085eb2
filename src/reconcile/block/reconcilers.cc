#include "reconcile/block/reconcilers.h"

#include "cloud/block/exports.h"
#include "cloud/compute/vms.h"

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

}  // namespace

BlockReconcilers::BlockReconcilers(Runner& runner, blockd::Supervisor& supervisor, DataPathSettings settings)
    : data_path_(supervisor, std::move(settings), [&runner](const core::Key& key) { runner.Wake(key); }) {
  runner.Add(devices_);
  runner.Add(exports_);
  runner.Add(remotes_);
  runner.WakeOnChange<v1::Export>(MachinesOfExport);
  runner.AddCheck(std::bind_front(&DataPath::Audit, &data_path_));
}

}  // namespace tutti::reconcile
