// VolumeHandler and MountHandler. Each answers once the target has caught up, or else says so in `state`.
#include "api/hcc/cello/shared.h"
#include "api/hcc/identity.h"
#include "api/hcc/other_fields.h"
#include "base/address.h"
#include "base/crypto.h"
#include "cloud/servers/lookup.h"
#include "cloud/servers/servers.h"
#include "tutti/v1/network.pb.h"

namespace tutti::api::hcc::cello {
namespace {

Status CheckIsData(const MsgType::Volume& asked) {
  const std::string use = ToLower(asked.usetype());
  if (use == "data") return OkStatus();
  if (use != "os") return InvalidArgument("useType {} is neither os nor data", Quote(asked.usetype()));
  return FailedPrecondition(
      "each node's os volume comes and goes with that node; use Violin's CreateServer, UpdateServerNodes or "
      "DeleteServer");
}

Status AwaitTarget(const Services& services, core::Reader& reader, const v1::Server& server) {
  if (server.status().target().empty()) return OkStatus();
  const Status steady = AwaitSteady<v1::IscsiTarget>(services, reader, servers::TargetKeyOf(server)).status();
  // The server's reconciler is yet to make it.
  return absl::IsNotFound(steady) ? OkStatus() : WithCode(steady, kExportFailed);
}

StatusOr<MsgType::Volume> ShowAfresh(core::Reader& reader, const v1::Volume& volume) {
  ASSIGN_OR_RETURN(const auto current, reader.Get<v1::Volume>(core::KeyOf(volume)));
  return ShowVolume(reader, current);
}

// That what else a request says of a volume is true. userUUID is who asks, and so may be groupID.
Status CheckDescription(core::Reader& reader, MsgType::Volume asked, const v1::Volume& volume,
                        std::vector<std::string_view> acted_on = {}) {
  ASSIGN_OR_RETURN(const MsgType::Volume present, ShowVolume(reader, volume));
  if (asked.groupid() == kMasterGroup) asked.clear_groupid();
  acted_on.insert(acted_on.end(), {"action", "userUUID"});
  return CheckOtherFields(asked, present, std::move(acted_on),
                          {"size", "state", "lun", "network_IP", "gateway_IP"});
}

// userUUID names the user that a gateway acts for. It is only a claim, so it is noted and gives no right.
void NoteAsker(core::Transaction& txn, const v1::Volume& volume, const MsgType::Volume& asked) {
  if (asked.useruuid().empty()) return;
  txn.Audit(core::KeyOf(volume), "action",
            fmt::format("cello / {}: userUUID is {}", ToLower(asked.action()), Quote(asked.useruuid())));
}

// The original's Violin says where the server is. A volume is exported there in any case.
Status CheckAddresses(core::Reader& reader, const v1::Server& server, const MsgType::Volume& asked) {
  if (asked.network_ip().empty() && asked.gateway_ip().empty()) return OkStatus();
  ASSIGN_OR_RETURN(const auto subnet, reader.Get<v1::Network>(servers::NetworkKeyOf(server)));
  ASSIGN_OR_RETURN(const Cidr range, Cidr::Parse(subnet.spec().ipv4_cidr()));
  for (const std::string& text : {asked.network_ip(), asked.gateway_ip()}) {
    const StatusOr<IpAddress> address = IpAddress::Parse(text);
    if (text.empty() || (address.ok() && range.Contains(*address))) continue;
    return InvalidArgument("network_IP and gateway_IP must be in the server's subnet {}, and {} is not",
                           range.ToString(), Quote(text));
  }
  return OkStatus();
}

StatusOr<v1::Volume> NewDataVolume(const Services& services, core::Reader& reader, const v1::Server& server,
                                   const MsgType::Volume& asked) {
  RETURN_IF_ERROR(CheckIsData(asked));
  if (asked.useruuid().empty()) return InvalidArgument("userUUID is missing");
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(reader, server.metadata().project()));
  if (asked.groupid() != 0 && asked.groupid() != group) {
    return InvalidArgument("groupID is {}, but the server is in group {}", asked.groupid(), group);
  }
  if (asked.lun() != 0) return InvalidArgument("lun cannot be chosen; leave it 0");
  RETURN_IF_ERROR(CheckReadOnly(asked, MsgType::Volume(), {"UUID", "state", "created_at"}));
  RETURN_IF_ERROR(CheckAddresses(reader, server, asked));
  ASSIGN_OR_RETURN(const int64_t bytes, ParseGibibytes(asked.size(), "size"));
  v1::Volume volume;
  v1::Metadata& metadata = *volume.mutable_metadata();
  metadata.set_project(server.metadata().project());
  metadata.set_name(core::ChildName(server.metadata(), "data-" + HexEncode(RandomBytes(3))));
  (*metadata.mutable_annotations())[kUserAnnotation] = asked.useruuid();
  if (!asked.filesystem().empty())
    (*metadata.mutable_annotations())[kFilesystemAnnotation] = asked.filesystem();
  volume.mutable_spec()->set_flat(true);
  volume.mutable_spec()->set_size_bytes(bytes);
  ASSIGN_OR_RETURN(*volume.mutable_spec()->mutable_pool(),
                   asked.pool().empty() ? RoomiestPool(services, reader, server.status().host())
                                        : StatusOr<std::string>(asked.pool()));
  return volume;
}

StatusOr<MsgType::Volume> CreateVolume(const Services& services, core::Reader& reader,
                                       const MsgType::Volume& asked) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerNamedIn(reader, asked, v1::EDITOR));
  ASSIGN_OR_RETURN(const v1::Volume volume, NewDataVolume(services, reader, server, asked));
  RETURN_IF_ERROR(reader.cloud().Commit(reader.caller(), [&](core::Transaction& txn) -> Status {
    RETURN_IF_ERROR(txn.Create(volume, {.owner = core::KeyOf(server)}));
    return servers::MountVolume(txn, core::KeyOf(server), volume.metadata().name()).status();
  }));
  RETURN_IF_ERROR(AwaitTarget(services, reader, server));
  return ShowAfresh(reader, volume);
}

StatusOr<MsgType::Volume> GrowVolume(const Services& services, core::Reader& reader,
                                     const MsgType::Volume& asked) {
  ASSIGN_OR_RETURN(const auto volume, GetByUuid<v1::Volume>(reader, asked.uuid(), "volume", v1::EDITOR));
  if (!asked.pool().empty() && asked.pool() != volume.spec().pool()) {
    return InvalidArgument("a volume cannot move to another pool; only its size can change");
  }
  RETURN_IF_ERROR(CheckDescription(reader, asked, volume, {"size"}));
  ASSIGN_OR_RETURN(const int64_t bytes, ParseGibibytes(asked.size(), "size"));
  RETURN_IF_ERROR(reader.cloud().Commit(reader.caller(), [&](core::Transaction& txn) {
    NoteAsker(txn, volume, asked);
    return txn.Update<v1::Volume>(core::KeyOf(volume), [&](v1::Volume& edited) {
      edited.mutable_spec()->set_size_bytes(bytes);
      return OkStatus();
    });
  }));
  ASSIGN_OR_RETURN(const auto grown, AwaitSteady<v1::Volume>(services, reader, core::KeyOf(volume)));
  return ShowVolume(reader, grown);
}

// Returns once the target has let go of the file, or after a while.
Status Unmount(const Services& services, core::Reader& reader, const v1::Server& server,
               const v1::Volume& volume, const MsgType::Volume& asked) {
  RETURN_IF_ERROR(reader.cloud().Commit(reader.caller(), [&](core::Transaction& txn) {
    NoteAsker(txn, volume, asked);
    return servers::UnmountVolume(txn, core::KeyOf(server), volume.metadata().name());
  }));
  return AwaitTarget(services, reader, server);
}

StatusOr<MsgType::Volume> DeleteVolume(const Services& services, core::Reader& reader,
                                       const MsgType::Volume& asked) {
  if (ToLower(asked.usetype()) == "os") RETURN_IF_ERROR(ServerNamedIn(reader, asked, v1::EDITOR));
  if (!asked.usetype().empty()) RETURN_IF_ERROR(CheckIsData(asked));
  ASSIGN_OR_RETURN(const auto volume, GetByUuid<v1::Volume>(reader, asked.uuid(), "volume", v1::EDITOR));
  ASSIGN_OR_RETURN(MsgType::Volume as_it_was, ShowVolume(reader, volume));
  RETURN_IF_ERROR(CheckIsData(as_it_was));
  if (!asked.serveruuid().empty() && ToLower(asked.serveruuid()) != as_it_was.serveruuid()) {
    return InvalidArgument("volume {} does not belong to server {}", as_it_was.uuid(),
                           Quote(asked.serveruuid()));
  }
  RETURN_IF_ERROR(CheckDescription(reader, asked, volume));
  ASSIGN_OR_RETURN(const std::optional<v1::Server> server, ServerOf(reader, volume));
  if (server && IsMounted(*server, volume)) RETURN_IF_ERROR(Unmount(services, reader, *server, volume, {}));
  const core::Key key = core::KeyOf(volume);
  RETURN_IF_ERROR(reader.cloud().Commit(reader.caller(), [&](core::Transaction& txn) {
    NoteAsker(txn, volume, asked);
    return txn.Delete(key);
  }));
  RETURN_IF_ERROR(services.await(key, [&]() -> StatusOr<bool> { return !reader.Get<v1::Volume>(key).ok(); }));
  return as_it_was;
}

StatusOr<MsgType::Volume> ActOnVolume(const Services& services, core::Reader& reader,
                                      const MsgType::Volume& asked) {
  const std::string action = ToLower(asked.action());
  if (action == "create") return CreateVolume(services, reader, asked);
  if (action == "update") return GrowVolume(services, reader, asked);
  if (action == "delete") return DeleteVolume(services, reader, asked);
  if (action != "read")
    return InvalidArgument("action {} is not create, read, update or delete", Quote(asked.action()));
  ASSIGN_OR_RETURN(const auto volume, GetByUuid<v1::Volume>(reader, asked.uuid(), "volume"));
  RETURN_IF_ERROR(CheckDescription(reader, asked, volume));
  return ShowVolume(reader, volume);
}

}  // namespace

StatusOr<RpcCello::ResVolumeHandler> HandleVolume(const Services& services, core::Reader& reader,
                                                  const RpcCello::ReqVolumeHandler& request) {
  ASSIGN_OR_RETURN(const MsgType::Volume asked, VolumeAskedFor(reader, request.volume(), request.group()));
  RpcCello::ResVolumeHandler response;
  ASSIGN_OR_RETURN(*response.mutable_volume(), ActOnVolume(services, reader, asked));
  return response;
}

StatusOr<RpcCello::ResMountHandler> HandleMount(const Services& services, core::Reader& reader,
                                                const RpcCello::ReqMountHandler& request) {
  ASSIGN_OR_RETURN(const MsgType::Volume asked, VolumeAskedFor(reader, request.volume(), {}));
  ASSIGN_OR_RETURN(const v1::Server server, ServerNamedIn(reader, asked, v1::EDITOR));
  ASSIGN_OR_RETURN(const auto volume, GetByUuid<v1::Volume>(reader, asked.uuid(), "volume", v1::EDITOR));
  const std::string action = ToLower(asked.action());
  if (action != "mount" && action != "unmount") {
    return InvalidArgument("action {} is neither mount nor unmount", Quote(asked.action()));
  }
  if (volume.metadata().project() != server.metadata().project()) {
    return FailedPrecondition("the volume and the server are in different groups");
  }
  if (IsRoot(server, volume)) {
    return FailedPrecondition("volume {} is a node's root, which stays mounted", volume.metadata().uid());
  }
  // Clients send back the volume that they read, with the number that it has.
  ASSIGN_OR_RETURN(const MsgType::Volume present, ShowVolume(reader, volume));
  if (asked.lun() != 0 && asked.lun() != present.lun())
    return InvalidArgument("lun cannot be chosen, and the volume's is not {}; leave it 0", asked.lun());
  RETURN_IF_ERROR(CheckDescription(reader, asked, volume, {"serverUUID"}));
  RETURN_IF_ERROR(CheckOnlyPage(request.row(), request.page()));
  if (action == "unmount") {
    RETURN_IF_ERROR(Unmount(services, reader, server, volume, asked));
  } else {
    RETURN_IF_ERROR(reader.cloud().Commit(reader.caller(), [&](core::Transaction& txn) {
      NoteAsker(txn, volume, asked);
      return servers::MountVolume(txn, core::KeyOf(server), volume.metadata().name());
    }));
    RETURN_IF_ERROR(AwaitTarget(services, reader, server));
  }
  RpcCello::ResMountHandler response;
  ASSIGN_OR_RETURN(*response.mutable_volume(), ShowAfresh(reader, volume));
  response.set_result(true);
  return response;
}

}  // namespace tutti::api::hcc::cello
