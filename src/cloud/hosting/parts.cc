#include "cloud/hosting/parts.h"

#include "cloud/compute/sold_size.h"
#include "cloud/core/managed.h"
#include "cloud/hosting/user_data.h"
#include "cloud/iam/accounts.h"
#include "cloud/network/networks.h"

namespace tutti::hosting {
namespace {

template <class R>
core::Key PartKey(const v1::HostedServer& server, std::string_view role) {
  return core::KeyFor<R>(server.metadata().project(), core::ChildName(server.metadata(), role));
}

std::string ForwardRole(int index) { return fmt::format("game{}", index + 1); }

void MarkSize(const v1::HostedServer& server, v1::Vm& vm) {
  (*vm.mutable_metadata()->mutable_annotations())[compute::kSoldSizeAnnotation] =
      fmt::format("{}/{}", server.spec().template_(), server.status().size().instance_size());
}

template <class R, class Spec>
StatusOr<R> CreatePart(core::Transaction& txn, const v1::HostedServer& server, std::string_view role,
                       const Spec& spec) {
  R part;
  v1::Metadata& metadata = *part.mutable_metadata();
  metadata.set_project(server.metadata().project());
  metadata.set_name(PartKey<R>(server, role).name);
  core::MarkManaged(metadata);
  *part.mutable_spec() = spec;
  if constexpr (std::is_same_v<R, v1::Vm>) MarkSize(server, part);
  return txn.Create(part, {.owner = core::KeyOf(server)});
}

StatusOr<v1::Volume> CreateSystemVolume(core::Transaction& txn, const v1::HostedServer& server,
                                        const v1::ServerTemplateSpec& recipe) {
  const core::Key image = core::ReferencedKey<v1::Image>("", recipe.image());
  v1::VolumeSpec spec;
  spec.mutable_source()->set_image(image.project + "/" + image.name);
  return CreatePart<v1::Volume>(txn, server, "root", spec);
}

StatusOr<v1::Port> CreateServerPort(core::Transaction& txn, const v1::HostedServer& server) {
  ASSIGN_OR_RETURN(const v1::Network network,
                   network::EnsureDefaultNetwork(txn, server.metadata().project()));
  v1::PortSpec spec;
  spec.set_network(network.metadata().name());
  spec.set_dns_name(server.metadata().name());
  return CreatePart<v1::Port>(txn, server, "port", spec);
}

// Returns their endpoints.
StatusOr<std::vector<std::string>> CreateForwards(core::Transaction& txn, const v1::HostedServer& server,
                                                  const v1::ServerTemplateSpec& recipe,
                                                  const v1::Port& port) {
  std::vector<std::string> endpoints;
  for (int i = 0; i < recipe.ports_size(); ++i) {
    v1::PortForwardSpec spec;
    spec.set_port(port.metadata().name());
    spec.set_target_port(recipe.ports(i).number());
    spec.set_protocol(recipe.ports(i).protocol());
    ASSIGN_OR_RETURN(const auto forward, CreatePart<v1::PortForward>(txn, server, ForwardRole(i), spec));
    endpoints.push_back(forward.status().endpoint());
  }
  return endpoints;
}

void SetMachineSize(const v1::ServerSize& size, v1::VmSpec& spec) {
  spec.set_cores(size.cores());
  spec.set_memory_bytes(size.memory_bytes());
}

v1::VmSpec MachineFor(const v1::HostedServer& server, const v1::ServerTemplateSpec& recipe) {
  v1::VmSpec spec;
  SetMachineSize(server.status().size(), spec);
  spec.set_power(server.spec().stopped() ? v1::Vm::STOPPED : v1::Vm::RUNNING);
  spec.set_restart_policy(v1::VmSpec::ALWAYS);
  spec.set_hostname(server.metadata().name());
  spec.set_user_data(UserDataFor(recipe));
  return spec;
}

}  // namespace

Status CreateParts(core::Transaction& txn, const v1::HostedServer& server) {
  ASSIGN_OR_RETURN(const auto recipe, txn.Get<v1::ServerTemplate>("", server.spec().template_()));
  ASSIGN_OR_RETURN(const v1::Volume root, CreateSystemVolume(txn, server, recipe.spec()));
  v1::VolumeSpec blank;
  blank.set_size_bytes(server.status().size().disk_bytes());
  ASSIGN_OR_RETURN(const v1::Volume data, CreateDataVolume(txn, server, blank));
  ASSIGN_OR_RETURN(const v1::Port port, CreateServerPort(txn, server));
  ASSIGN_OR_RETURN(const auto endpoints, CreateForwards(txn, server, recipe.spec(), port));

  v1::VmSpec machine = MachineFor(server, recipe.spec());
  // In this order, as the guest takes its second disk for the data.
  machine.add_volumes(root.metadata().name());
  machine.add_volumes(data.metadata().name());
  machine.add_ports(port.metadata().name());
  ASSIGN_OR_RETURN(const auto vm, CreatePart<v1::Vm>(txn, server, "vm", machine));
  const auto record = [&](v1::HostedServerStatus& status) {
    status.set_host_uri(endpoints[0]);
    status.mutable_endpoints()->Assign(endpoints.begin(), endpoints.end());
    status.set_power(vm.status().power());
    status.set_vm(vm.metadata().name());
    status.set_data_volume(data.metadata().name());
  };
  return EditStatus(txn, server, record).status();
}

StatusOr<v1::Volume> CreateDataVolume(core::Transaction& txn, const v1::HostedServer& server,
                                      const v1::VolumeSpec& spec) {
  return CreatePart<v1::Volume>(txn, server, fmt::format("data{}", server.metadata().generation()), spec);
}

Status ResizeParts(core::Transaction& txn, const v1::HostedServer& server) {
  const v1::ServerSize& size = server.status().size();
  const auto grow = [&](v1::Volume& volume) {
    volume.mutable_spec()->set_size_bytes(std::max(volume.spec().size_bytes(), size.disk_bytes()));
    return OkStatus();
  };
  RETURN_IF_ERROR(txn.Update<v1::Volume>(
      core::KeyFor<v1::Volume>(server.metadata().project(), server.status().data_volume()), grow));
  return EditMachine(txn, server, [&](v1::VmSpec& spec) {
    SetMachineSize(size, spec);
    spec.set_reboot_count(spec.reboot_count() + 1);
  });
}

Status MatchPower(core::Transaction& txn, const v1::HostedServer& server) {
  ASSIGN_OR_RETURN(const bool suspended, IsSuspended(txn, server));
  ASSIGN_OR_RETURN(const std::optional<v1::Volume> incoming, FindIncomingVolume(txn, server));
  const bool off = server.spec().stopped() || suspended || (incoming && core::IsReady(*incoming));
  return EditMachine(txn, server,
                     [&](v1::VmSpec& spec) { spec.set_power(off ? v1::Vm::STOPPED : v1::Vm::RUNNING); });
}

Status EditMachine(core::Transaction& txn, const v1::HostedServer& server,
                   const std::function<void(v1::VmSpec&)>& edit) {
  const auto edit_spec = [&](v1::Vm& vm) {
    edit(*vm.mutable_spec());
    MarkSize(server, vm);
    return OkStatus();
  };
  return txn.Update<v1::Vm>(PartKey<v1::Vm>(server, "vm"), edit_spec).status();
}

StatusOr<v1::HostedServer> EditStatus(core::Transaction& txn, const v1::HostedServer& server,
                                      const std::function<void(v1::HostedServerStatus&)>& edit) {
  return txn.Amend<v1::HostedServer>(core::KeyOf(server), [&](v1::HostedServer& stored, core::PrivatePart&) {
    edit(*stored.mutable_status());
    return OkStatus();
  });
}

StatusOr<std::optional<v1::Volume>> FindIncomingVolume(core::Reader& reader, const v1::HostedServer& server) {
  if (server.status().incoming_volume().empty()) return std::nullopt;
  return reader.Find<v1::Volume>(server.metadata().project(), server.status().incoming_volume());
}

std::vector<core::Key> PartKeys(const v1::HostedServer& server) {
  const v1::HostedServerStatus& status = server.status();
  std::vector<core::Key> keys = {PartKey<v1::Volume>(server, "root"), PartKey<v1::Port>(server, "port")};
  for (const std::string& name : {status.data_volume(), status.incoming_volume()}) {
    if (!name.empty()) keys.push_back(core::KeyFor<v1::Volume>(server.metadata().project(), name));
  }
  for (int i = 0; i < status.endpoints_size(); ++i)
    keys.push_back(PartKey<v1::PortForward>(server, ForwardRole(i)));
  // Last, as what ails the others shows in the machine too.
  keys.push_back(PartKey<v1::Vm>(server, "vm"));
  return keys;
}

StatusOr<std::optional<v1::Account>> AccountOf(core::Reader& reader, const v1::HostedServer& server) {
  const std::string& project = server.metadata().project();
  ASSIGN_OR_RETURN(const std::string own_project, iam::OwnProjectOf(reader, project));
  if (own_project.empty()) return std::nullopt;
  return reader.AsSystem([&] { return reader.Find<v1::Account>(iam::AccountKey(project)); });
}

StatusOr<bool> IsSuspended(core::Reader& reader, const v1::HostedServer& server) {
  ASSIGN_OR_RETURN(const std::optional<v1::Account> account, AccountOf(reader, server));
  return account && account->spec().suspended();
}

}  // namespace tutti::hosting
