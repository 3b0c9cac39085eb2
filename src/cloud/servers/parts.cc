#include "cloud/servers/parts.h"

#include <algorithm>

#include "base/strings.h"
#include "cloud/core/cloud.h"
#include "cloud/core/managed.h"
#include "cloud/iscsi/boot.h"
#include "cloud/metal/nodes.h"
#include "cloud/network/machines.h"
#include "cloud/servers/record.h"
#include "tutti/v1/iscsi.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::servers {
namespace {

// Leaves room for a hyphen and a number in the 63 characters of a host name.
constexpr size_t kLongestHostStem = 59;

template <class R>
R NewPart(const v1::Server& server, const std::string& name, bool managed) {
  R part;
  part.mutable_metadata()->set_project(server.metadata().project());
  part.mutable_metadata()->set_name(name);
  if (managed) core::MarkManaged(*part.mutable_metadata());
  return part;
}

v1::Volume NewFlatVolume(const v1::Server& server, const std::string& name, int64_t size, bool managed) {
  auto volume = NewPart<v1::Volume>(server, name, managed);
  volume.mutable_spec()->set_flat(true);
  volume.mutable_spec()->set_pool(server.spec().pool());
  volume.mutable_spec()->set_size_bytes(size);
  return volume;
}

std::string InitiatorOf(const core::Reader& reader, const v1::Server& server, const Member& member) {
  return iscsi::CredentialsFor(reader.cloud().sealer(), server.metadata().uid(), member.node_uid()).initiator;
}

}  // namespace

Status CreateSharedParts(core::Transaction& txn, const v1::Server& server) {
  const core::CreateOptions owned{.owner = core::KeyOf(server)};
  if (const std::string& name = server.status().data_volume(); !name.empty()) {
    RETURN_IF_ERROR(
        Annotate(txn.Create(NewFlatVolume(server, name, server.spec().data_bytes(), false), owned),
                 "making the data volume"));
  }
  auto target = NewPart<v1::IscsiTarget>(server, server.status().target(), true);
  target.mutable_spec()->set_network(server.spec().network());
  for (const std::string& volume : VolumesOf(server)) target.mutable_spec()->add_luns()->set_volume(volume);
  return Annotate(txn.Create(target, owned).status(), "making the iSCSI target");
}

StatusOr<std::string> CreateRoot(core::Transaction& txn, const v1::Server& server, int64_t serial) {
  std::string name = core::ChildName(server.metadata(), fmt::format("root{}", serial));
  v1::Volume root = NewFlatVolume(server, name, server.spec().root_bytes(), true);
  root.mutable_spec()->mutable_source()->set_image(server.spec().image());
  RETURN_IF_ERROR(txn.Create(root, {.owner = core::KeyOf(server)}));
  return name;
}

Status MatchTarget(core::Transaction& txn, const v1::Server& server) {
  const std::vector<std::string> wanted = VolumesOf(server);
  const auto edit = [&](v1::IscsiTarget& target) {
    v1::IscsiTargetSpec& spec = *target.mutable_spec();
    // Those that stay keep their numbers, as nodes are running from them.
    auto& luns = *spec.mutable_luns();
    const auto unwanted = [&](const v1::Lun& lun) { return std::ranges::count(wanted, lun.volume()) == 0; };
    luns.erase(std::remove_if(luns.begin(), luns.end(), unwanted), luns.end());
    for (const std::string& volume : wanted) {
      if (std::ranges::count(luns, volume, &v1::Lun::volume) == 0) luns.Add()->set_volume(volume);
    }
    spec.clear_initiators();
    for (const Member& member : server.status().members()) {
      if (!member.root_volume().empty()) spec.add_initiators(InitiatorOf(txn, server, member));
    }
    return OkStatus();
  };
  return txn.Update<v1::IscsiTarget>(TargetKeyOf(server), edit).status();
}

StatusOr<bool> MatchPorts(core::Transaction& txn, const v1::Server& server) {
  int places = kLeaderNumber;  // The leader's stays even while it is vacant, for its floating IP.
  for (const Member& member : server.status().members()) places = std::max(places, member.number());
  std::vector<network::Machine> machines(places);
  for (int place = 0; place < places; ++place) machines[place].dns_name = HostNameOf(server, place + 1);
  for (const Member& member : server.status().members()) {
    if (member.root_volume().empty()) continue;
    ASSIGN_OR_RETURN(const auto node, txn.Get<v1::Node>(metal::NodeKey(member.node())));
    v1::PhysicalMachine& machine = machines[member.number() - 1].identity;
    machine.set_mac_address(node.status().pxe_mac());
    ASSIGN_OR_RETURN(
        *machine.mutable_boot_script(),
        iscsi::BootScript(txn, TargetKeyOf(server), InitiatorOf(txn, server, member), member.root_volume()));
  }
  ASSIGN_OR_RETURN(const auto network, txn.Get<v1::Network>(NetworkKeyOf(server)));
  return network::PlaceMachines(txn, core::KeyOf(server), network, machines);
}

Status DeleteSpareRoot(core::Transaction& txn, const v1::Server& server) {
  ASSIGN_OR_RETURN(const Record record, RecordOf(txn, server));
  for (int index = 0; index < record.spare_roots_size(); ++index) {
    ASSIGN_OR_RETURN(const auto root,
                     txn.Find<v1::Volume>(server.metadata().project(), record.spare_roots(index)));
    if (root && !root->status().attached_to().empty()) continue;
    if (root) RETURN_IF_ERROR(txn.Delete(core::KeyOf(*root)));
    const auto forget = [index](v1::ServerStatus& /*status*/, Record& stored) {
      stored.mutable_spare_roots()->DeleteSubrange(index, 1);
    };
    return EditServer(txn, server, forget).status();
  }
  return OkStatus();
}

std::string HostNameOf(const v1::Server& server, int number) {
  return ToLower(fmt::format("{}-{}", server.metadata().name().substr(0, kLongestHostStem), number));
}

}  // namespace tutti::servers
