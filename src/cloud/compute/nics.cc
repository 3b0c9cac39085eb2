#include "cloud/compute/nics.h"

#include "cloud/compute/vm_spec.h"
#include "cloud/compute/vms.h"
#include "cloud/core/ownership.h"
#include "cloud/network/interfaces.h"

namespace tutti::compute {
namespace {

std::vector<Nic> WithInterfaceNames(const v1::Vm& vm, std::vector<Nic> nics) {
  const std::string stem = vm.metadata().name().substr(0, 52);  // Leaves room for a number and a suffix.
  for (size_t index = 0; index < nics.size(); ++index) {
    for (size_t number = index; nics[index].interface.empty(); ++number) {
      const std::string name = stem + std::to_string(number);
      if (std::ranges::count(nics, name, &Nic::interface) == 0) nics[index].interface = name;
    }
  }
  return nics;
}

// The name of the card's port, which is made if need be.
StatusOr<std::string> EnsurePortOf(core::Transaction& txn, const v1::Vm& vm, const Nic& nic) {
  const auto segment = network::Segment::Of(vm.metadata().project(), nic.network);
  ASSIGN_OR_RETURN(const std::optional<v1::Port> found, network::FindInterface(txn, segment, nic.interface));
  if (found) return found->metadata().name();

  v1::Port wanted;
  wanted.mutable_metadata()->set_name(nic.interface);
  wanted.mutable_spec()->set_dns_name(vm.spec().hostname());
  ASSIGN_OR_RETURN(const v1::Port port,
                   network::ReserveInterface(txn, segment, wanted, {.owner = core::KeyOf(vm)}));
  // The guest's old card would be mistaken for the new one.
  ASSIGN_OR_RETURN(const auto record, txn.GetPrivate<records::VmRecord>(core::KeyOf(vm)));
  if (Has(record.open_ports(), port.metadata().name())) {
    return FailedPrecondition("the guest has not let go of its earlier card {}; wait, or choose another name",
                              nic.interface);
  }
  return port.metadata().name();
}

Status ReleaseUnpluggedPorts(core::Transaction& txn, const v1::Vm& before, const v1::Vm& after) {
  ASSIGN_OR_RETURN(const std::vector<core::Key> children, txn.ChildKeys(core::KeyOf(after)));
  for (const std::string& name : before.spec().ports()) {
    const core::Key port = core::KeyFor<v1::Port>(after.metadata().project(), name);
    if (!Has(after.spec().ports(), name) && std::ranges::count(children, port) > 0) {
      RETURN_IF_ERROR(txn.Delete(port));
    }
  }
  return OkStatus();
}

}  // namespace

StatusOr<std::vector<Nic>> NicsOf(core::Reader& reader, const v1::Vm& vm) {
  std::vector<Nic> nics;
  for (const std::string& name : vm.spec().ports()) {
    // A machine that is being deleted outlasts its ports.
    ASSIGN_OR_RETURN(const std::optional<v1::Port> port,
                     reader.Find<v1::Port>(vm.metadata().project(), name));
    if (!port) continue;
    ASSIGN_OR_RETURN(std::string interface, network::InterfaceName(reader, *port));
    nics.push_back({port->spec().network(), std::move(interface)});
  }
  return nics;
}

StatusOr<v1::Vm> CreateVmWithNics(core::Transaction& txn, const v1::Vm& vm, const std::vector<Nic>& nics) {
  // The owner must exist before its ports. Its volumes wait too, so that the cards get the first slots.
  v1::Vm bare = vm;
  bare.mutable_spec()->clear_volumes();
  ASSIGN_OR_RETURN(const v1::Vm created, txn.Create(bare));
  const auto add_volumes = [&](v1::Vm& edited) {
    *edited.mutable_spec()->mutable_volumes() = vm.spec().volumes();
    return OkStatus();
  };
  return UpdateVmWithNics(txn, core::KeyOf(created), nics, add_volumes,
                          {.operation = {{"create", kLongestWaitForVolumes}}});
}

StatusOr<v1::Vm> UpdateVmWithNics(core::Transaction& txn, const core::Key& key, const std::vector<Nic>& nics,
                                  const std::function<Status(v1::Vm&)>& edit,
                                  const core::UpdateOptions& options) {
  ASSIGN_OR_RETURN(const auto before, txn.Get<v1::Vm>(key, v1::EDITOR));
  if (std::ssize(nics) > kMostPorts) {
    return InvalidArgument("there are {} NICs; the most is {}", nics.size(), kMostPorts);
  }
  Names ports;
  for (const Nic& nic : WithInterfaceNames(before, nics)) {
    ASSIGN_OR_RETURN(*ports.Add(), EnsurePortOf(txn, before, nic));
  }
  const auto replace_ports = [&](v1::Vm& edited) {
    *edited.mutable_spec()->mutable_ports() = ports;
    return edit(edited);
  };
  ASSIGN_OR_RETURN(v1::Vm after, txn.Update<v1::Vm>(key, replace_ports, options));
  RETURN_IF_ERROR(ReleaseUnpluggedPorts(txn, before, after));
  return after;
}

Status DeleteVmKeepingVolumes(core::Transaction& txn, const core::Key& key) {
  RETURN_IF_ERROR(txn.GetAny(key, v1::EDITOR));
  ASSIGN_OR_RETURN(const std::vector<core::Key> children, txn.ChildKeys(key));
  for (const core::Key& child : children) {
    if (child.kind == "volume") RETURN_IF_ERROR(core::Disown(txn, child));
  }
  return txn.Delete(key).status();
}

}  // namespace tutti::compute
