#include "cloud/monitoring/machines.h"

#include <algorithm>

#include "base/strings.h"
#include "cloud/servers/lookup.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::monitoring {
namespace {

Machine MachineOf(const v1::Vm& vm) {
  // One that an outside operator runs has no host, and is out of our sight.
  const bool has_guest = vm.status().power() == v1::Vm::RUNNING || vm.status().power() == v1::Vm::PAUSED;
  return {core::KeyOf(vm), vm.metadata().uid(), vm.status().host(), has_guest && !vm.status().host().empty()};
}

// A server's figures are its leader's, which may well run while another node or a BMC is in trouble.
Machine MachineOf(const v1::Server& server) {
  const servers::Member* const leader = servers::LeaderOf(server);
  const v1::Server::State state = server.status().state();
  const bool off =
      state == v1::Server::STOPPED || state == v1::Server::BOOT_FAILED || core::IsDeleting(server);
  return {core::KeyOf(server), server.metadata().uid(), server.status().host(),
          leader != nullptr && leader->stage() == servers::Member::JOINED && !off};
}

template <class R>
StatusOr<Machine> GetMachineOfKind(core::Reader& reader, std::string_view project, std::string_view name) {
  ASSIGN_OR_RETURN(const R resource, reader.Get<R>(project, name));
  return MachineOf(resource);
}

template <class R>
Status AddMachines(core::Reader& reader, const core::ListOptions& options, std::vector<Machine>& machines) {
  ASSIGN_OR_RETURN(const core::Page page, reader.ListAny(R::descriptor(), options));
  for (const core::Resource& resource : page.items) machines.push_back(MachineOf(resource.as<R>()));
  return OkStatus();
}

}  // namespace

StatusOr<Machine> GetMachine(core::Reader& reader, std::string_view kind, std::string_view project,
                             std::string_view name) {
  if (kind.empty() || kind == kVmKind) return GetMachineOfKind<v1::Vm>(reader, project, name);
  if (kind == kServerKind) return GetMachineOfKind<v1::Server>(reader, project, name);
  return InvalidArgument("kind is {}; it must be {} or {}", Quote(kind), kVmKind, kServerKind);
}

StatusOr<Machine> GetMachineByUid(core::Reader& reader, std::string_view uid) {
  const StatusOr<v1::Server> server = servers::GetServerByUid(reader, uid);
  if (server.ok()) return MachineOf(*server);
  if (!absl::IsNotFound(server.status())) return server.status();
  std::vector<Machine> vms;
  RETURN_IF_ERROR(AddMachines<v1::Vm>(reader, {.all_projects = true}, vms));
  const auto found = std::ranges::find(vms, ToLower(uid), &Machine::uid);
  if (found == vms.end()) return NotFound("server or vm {} does not exist", Quote(uid));
  return *found;
}

StatusOr<std::vector<Machine>> ListMachines(core::Reader& reader, const core::ListOptions& options) {
  std::vector<Machine> machines;
  RETURN_IF_ERROR(AddMachines<v1::Server>(reader, options, machines));
  RETURN_IF_ERROR(AddMachines<v1::Vm>(reader, options, machines));
  std::sort(machines.begin(), machines.end(),
            [](const Machine& a, const Machine& b) { return a.key < b.key; });
  return machines;
}

Status CheckIsMeasured(const Metric& metric, std::string_view kind) {
  if (kind == kServerKind || !metric.servers_only) return OkStatus();
  return InvalidArgument("{} is measured only on servers, as it cannot be seen from outside a vm",
                         metric.name);
}

}  // namespace tutti::monitoring
