#include "cloud/block/export_tree.h"

#include <algorithm>

namespace tutti::block {

StatusOr<ExportTree> ExportTree::Load(core::Reader& reader) {
  ASSIGN_OR_RETURN(std::vector<v1::Export> all, reader.ListAll<v1::Export>());
  ExportTree tree;
  for (v1::Export& item : all) {
    v1::Export& place = tree.exports_[item.metadata().name()];
    place = std::move(item);
  }
  return tree;
}

const v1::Export* ExportTree::Find(const std::string& name) const {
  const auto found = exports_.find(name);
  return found == exports_.end() ? nullptr : &found->second;
}

Exports ExportTree::Children(const v1::Export& parent, ExportType type) const {
  Exports children;
  for (const auto& [name, item] : exports_) {
    if (item.spec().type() == type && item.spec().parent() == parent.metadata().name())
      children.push_back(&item);
  }
  std::ranges::sort(children, {}, [](const v1::Export* child) { return child->spec().number(); });
  return children;
}

const v1::Export* ExportTree::ScsiControllerOf(const v1::Export& item) const {
  const v1::Export* above = &item;
  while (above != nullptr && above->spec().type() != v1::ExportSpec::SCSI_CONTROLLER)
    above = Find(above->spec().parent());
  return above;
}

Exports ExportTree::DisksOf(const v1::Export& item) const {
  if (!item.spec().device().empty()) return {&item};
  if (item.spec().type() == v1::ExportSpec::NVME_SUBSYSTEM)
    return Children(item, v1::ExportSpec::NVME_NAMESPACE);
  if (item.spec().type() == v1::ExportSpec::NVME_CONTROLLER) {
    const v1::Export* const subsystem = Find(item.spec().parent());
    Exports disks = subsystem == nullptr ? Exports() : Children(*subsystem, v1::ExportSpec::NVME_NAMESPACE);
    std::erase_if(disks, [&](const v1::Export* disk) { return !Shows(item, *disk); });
    return disks;
  }
  Exports luns = Children(item, v1::ExportSpec::SCSI_LUN);
  for (const v1::Export* target : Children(item, v1::ExportSpec::SCSI_TARGET))
    std::ranges::copy(Children(*target, v1::ExportSpec::SCSI_LUN), std::back_inserter(luns));
  return luns;
}

std::set<int> ExportTree::PortsOf(const v1::Export& item) const {
  if (core::IsDeleting(item)) return {};
  const ExportType type = item.spec().type();
  Exports carriers = {&item};
  if (type == v1::ExportSpec::SCSI_LUN) carriers = {ScsiControllerOf(item)};
  if (type == v1::ExportSpec::NVME_SUBSYSTEM) carriers = Children(item, v1::ExportSpec::NVME_CONTROLLER);
  const v1::Export* const parent = Find(item.spec().parent());
  if (type == v1::ExportSpec::NVME_NAMESPACE && parent != nullptr) {
    carriers = Children(*parent, v1::ExportSpec::NVME_CONTROLLER);
    std::erase_if(carriers, [&](const v1::Export* controller) { return !Shows(*controller, item); });
  }
  std::set<int> ports;
  for (const v1::Export* carrier : carriers) {
    if (carrier != nullptr && !core::IsDeleting(*carrier) && carrier->spec().pcie_port() != 0)
      ports.insert(carrier->spec().pcie_port());
  }
  return ports;
}

}  // namespace tutti::block
