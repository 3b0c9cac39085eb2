// Volumes and LUNs as Cello shows them.
#include "api/hcc/cello/shared.h"
#include "api/hcc/identity.h"
#include "api/hcc/lists.h"
#include "api/hcc/os_name.h"
#include "api/hcc/units.h"
#include "cloud/iscsi/targets.h"
#include "cloud/servers/lookup.h"

namespace tutti::api::hcc::cello {
namespace {

const servers::Member* MemberOnRoot(const v1::Server& server, const v1::Volume& volume) {
  const auto& members = server.status().members();
  const auto found = std::ranges::find(members, volume.metadata().name(), &servers::Member::root_volume);
  return found == members.end() ? nullptr : &*found;
}

bool WasMadeFor(const v1::Server& server, const v1::Volume& volume) {
  return volume.metadata().owner() == "server/" + server.metadata().name();
}

// An empty one while the server has none.
StatusOr<v1::IscsiTarget> TargetOf(core::Reader& reader, const v1::Server& server) {
  if (server.status().target().empty()) return v1::IscsiTarget();
  ASSIGN_OR_RETURN(const auto target, reader.Find<v1::IscsiTarget>(servers::TargetKeyOf(server)));
  return target.value_or(v1::IscsiTarget());
}

int LunOf(const v1::IscsiTarget& target, const v1::Volume& volume) {
  const auto& luns = target.spec().luns();
  const auto found = std::ranges::find(luns, volume.metadata().name(), &v1::Lun::volume);
  return found == luns.end() ? 0 : found->number();
}

std::string StateOf(const v1::Volume& volume, const v1::IscsiTarget& target) {
  if (core::IsDeleting(volume)) return "deleting";
  if (volume.status().phase() == v1::FAILED) return "failed";
  if (volume.status().phase() == v1::CREATING) return "creating";
  if (LunOf(target, volume) != 0) return core::IsReady(target) ? "mounted" : "mounting";
  const auto& users = volume.status().attached_to();
  if (std::ranges::find(users, iscsi::UserOf(target)) != users.end()) return "unmounting";
  return users.empty() ? "available" : "in use";
}

// `server` and `target` are empty for a volume that belongs to no server.
MsgType::Volume Describe(const v1::Volume& volume, const v1::Server& server, const v1::IscsiTarget& target,
                         int64_t group) {
  const v1::Metadata& metadata = volume.metadata();
  const servers::Member* const owner = MemberOnRoot(server, volume);
  MsgType::Volume shown;
  shown.set_uuid(metadata.uid());
  shown.set_size(std::to_string(ToGiB(std::max(volume.spec().size_bytes(), volume.status().size_bytes()))));
  shown.set_filesystem(owner != nullptr ? OsOf(server) : AnnotationOf(metadata, kFilesystemAnnotation));
  shown.set_serveruuid(server.metadata().uid());
  shown.set_usetype(owner != nullptr ? "os" : "data");
  shown.set_useruuid(
      AnnotationOf(metadata, kUserAnnotation, AnnotationOf(server.metadata(), kUserAnnotation)));
  shown.set_groupid(group);
  *shown.mutable_created_at() = metadata.create_time();
  shown.set_pool(volume.spec().pool());
  shown.set_lun(LunOf(target, volume));
  shown.set_state(StateOf(volume, target));
  if (const servers::Member* const user = owner != nullptr ? owner : servers::LeaderOf(server);
      user != nullptr && shown.lun() != 0) {
    shown.set_network_ip(user->address());
    shown.set_gateway_ip(target.status().portal());
  }
  return shown;
}

// A request's volume as a filter on those of its server. userUUID is who asks, and so may be groupID.
StatusOr<MsgType::Volume> VolumePatternIn(core::Reader& reader, const MsgType::Volume& asked,
                                          const MsgType::Group& group) {
  if (const std::string action = ToLower(asked.action());
      !action.empty() && action != "single_server_allocated" && action != "read_list" && action != "read") {
    return InvalidArgument("action {} is not single_server_allocated, read_list or read",
                           Quote(asked.action()));
  }
  MsgType::Volume pattern = asked;
  pattern.clear_action();
  pattern.clear_serveruuid();
  pattern.clear_useruuid();
  if (pattern.groupid() == kMasterGroup) pattern.clear_groupid();
  return VolumeAskedFor(reader, pattern, group);
}

}  // namespace

bool IsRoot(const v1::Server& server, const v1::Volume& volume) {
  return MemberOnRoot(server, volume) != nullptr;
}

bool IsMounted(const v1::Server& server, const v1::Volume& volume) {
  const auto& mounted = server.spec().volumes();
  return std::ranges::find(mounted, volume.metadata().name()) != mounted.end();
}

StatusOr<v1::Server> ServerNamedIn(core::Reader& reader, const MsgType::Volume& asked, v1::Role role) {
  if (asked.serveruuid().empty()) return InvalidArgument("serverUUID is missing");
  return servers::GetServerByUid(reader, asked.serveruuid(), role);
}

StatusOr<std::optional<v1::Server>> ServerOf(core::Reader& reader, const v1::Volume& volume) {
  ASSIGN_OR_RETURN(const std::vector<v1::Server> all, reader.List<v1::Server>(volume.metadata().project()));
  std::optional<v1::Server> maker;
  for (const v1::Server& server : all) {
    if (IsMounted(server, volume)) return server;
    if (WasMadeFor(server, volume)) maker = server;
  }
  return maker;
}

StatusOr<MsgType::Volume> ShowVolume(core::Reader& reader, const v1::Volume& volume) {
  ASSIGN_OR_RETURN(const std::optional<v1::Server> found, ServerOf(reader, volume));
  const v1::Server server = found.value_or(v1::Server());
  ASSIGN_OR_RETURN(const v1::IscsiTarget target, TargetOf(reader, server));
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(reader, volume.metadata().project()));
  return Describe(volume, server, target, group);
}

StatusOr<RpcCello::ResGetVolumeList> GetVolumeList(core::Reader& reader,
                                                   const RpcCello::ReqGetVolumeList& request) {
  const MsgType::Volume& asked = request.volume();
  ASSIGN_OR_RETURN(const v1::Server server, ServerNamedIn(reader, asked, v1::VIEWER));
  ASSIGN_OR_RETURN(const MsgType::Volume pattern, VolumePatternIn(reader, asked, request.group()));
  ASSIGN_OR_RETURN(const v1::IscsiTarget target, TargetOf(reader, server));
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(reader, server.metadata().project()));
  ASSIGN_OR_RETURN(std::vector<v1::Volume> volumes, reader.List<v1::Volume>(server.metadata().project()));
  std::ranges::sort(volumes, {}, [](const v1::Volume& volume) { return volume.metadata().number(); });
  std::vector<MsgType::Volume> shown;
  for (const v1::Volume& volume : volumes) {
    if (IsMounted(server, volume) || WasMadeFor(server, volume))
      shown.push_back(Describe(volume, server, target, group));
  }
  RpcCello::ResGetVolumeList response;
  RETURN_IF_ERROR(
      FillPage(std::move(shown), pattern, request.row(), request.page(), *response.mutable_volume()));
  return response;
}

StatusOr<RpcCello::ResGetLunList> GetLunList(core::Reader& reader, const RpcCello::ReqGetLunList& request) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerNamedIn(reader, request.volume(), v1::VIEWER));
  ASSIGN_OR_RETURN(const MsgType::Volume pattern, VolumePatternIn(reader, request.volume(), {}));
  const std::string& project = server.metadata().project();
  ASSIGN_OR_RETURN(const v1::IscsiTarget target, TargetOf(reader, server));
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(reader, project));
  std::vector<MsgType::Lun> luns;
  for (const v1::Lun& exported : target.spec().luns()) {
    ASSIGN_OR_RETURN(const auto volume, reader.Get<v1::Volume>(project, exported.volume()));
    const MsgType::Volume shown = Describe(volume, server, target, group);
    if (!Matches(pattern, shown)) continue;
    MsgType::Lun& lun = luns.emplace_back();
    lun.set_uuid(shown.uuid());
    lun.set_size(shown.size());
    // As udev names it on a node.
    lun.set_path(fmt::format("ip-{}:3260-iscsi-{}-lun-{}", target.status().portal(), target.status().iqn(),
                             exported.number()));
    lun.set_serveruuid(shown.serveruuid());
    lun.set_usetype(shown.usetype());
    lun.set_useruuid(shown.useruuid());
    lun.set_groupid(group);
    lun.set_pool(shown.pool());
    lun.set_order(exported.number());
    lun.set_name(exported.volume());
    lun.set_state(shown.state());
  }
  std::ranges::sort(luns, {}, &MsgType::Lun::order);
  RpcCello::ResGetLunList response;
  response.set_targetname(target.status().iqn());
  RETURN_IF_ERROR(FillPage(std::move(luns), {}, request.row(), request.page(), *response.mutable_lun()));
  return response;
}

}  // namespace tutti::api::hcc::cello
