// Creating, reading, renaming and deleting servers.
#include "api/hcc/identity.h"
#include "api/hcc/lists.h"
#include "api/hcc/metadata.h"
#include "api/hcc/os_name.h"
#include "api/hcc/units.h"
#include "api/hcc/violin/shared.h"
#include "api/hcc/violin/violin.h"
#include "api/transport/read_only.h"
#include "base/crypto.h"
#include "cloud/iam/tokens.h"
#include "cloud/servers/lookup.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::api::hcc::violin {
namespace {

// Its nodes' host names add a suffix.
constexpr size_t kLongestDerivedName = 40;

const char* StatusWord(const v1::Server& server) {
  if (core::IsDeleting(server)) return "Deleting";
  switch (server.status().state()) {
    case v1::Server::PREPARING:
      return "Creating";
    case v1::Server::BOOTING:
      return "Booting";
    case v1::Server::RUNNING:
      return "Running";
    case v1::Server::NO_VNC:
      return "VNC Failed";
    case v1::Server::STOPPED:
      return "Stopped";
    case v1::Server::SILENT:
      return "Stopped+";
    case v1::Server::PARTLY_OFF:
    case v1::Server::LOST:
      return "Node Failed";
    case v1::Server::STATE_UNSPECIFIED:
    case v1::Server::BOOT_FAILED:
      return "Failed";
    default:
      return "Unknown";
  }
}

// Violin's names are any text, and need not be unique.
StatusOr<std::string> FreeServerName(core::Reader& reader, const std::string& project,
                                     const std::string& text) {
  std::string name = ToLower(NativeNameFrom(text, kLongestDerivedName));
  if (name.empty()) name = "server";
  ASSIGN_OR_RETURN(const auto taken, reader.Find<v1::Server>(project, name));
  return taken ? fmt::format("{}-{}", name, HexEncode(RandomBytes(4))) : name;
}

Status CheckCreateFields(const RpcViolin::ReqCreateServer& request) {
  const MsgType::Server& asked = request.server();
  std::vector<std::string> missing;
  const auto need = [&](bool present, const char* field) {
    if (!present) missing.emplace_back(field);
  };
  need(!asked.subnetuuid().empty(), "subnetUUID");
  need(!asked.os().empty(), "OS");
  need(!asked.server_name().empty(), "server_name");
  need(!asked.server_desc().empty(), "server_desc");
  need(asked.disk_size() != 0, "disk_size");
  need(!asked.useruuid().empty(), "userUUID");
  need(request.nrnode() != 0 || (asked.cpu() != 0 && asked.memory() != 0), "nrNode (or both CPU and memory)");
  return missing.empty() ? OkStatus() : InvalidArgument("the request lacks {}", Join(missing, ", "));
}

StatusOr<RpcViolin::ResCreateServer> CreateServer(core::Transaction& txn,
                                                  const RpcViolin::ReqCreateServer& request) {
  const MsgType::Server& asked = request.server();
  ASSIGN_OR_RETURN(const std::string project, ProjectOfGroup(txn, asked.groupid()));
  RETURN_IF_ERROR(txn.caller().Require(v1::EDITOR, project));
  RETURN_IF_ERROR(CheckCreateFields(request));
  ASSIGN_OR_RETURN(const auto subnet, GetByUuid<v1::Network>(txn, asked.subnetuuid(), "subnet"));
  if (subnet.metadata().project() != project)
    return FailedPrecondition("subnet {} belongs to another group", subnet.metadata().uid());

  v1::Server server;
  v1::Metadata& metadata = *server.mutable_metadata();
  metadata.set_project(project);
  ASSIGN_OR_RETURN(*metadata.mutable_name(), FreeServerName(txn, project, asked.server_name()));
  metadata.set_display_name(asked.server_name());
  (*metadata.mutable_annotations())[kDescriptionAnnotation] = asked.server_desc();
  (*metadata.mutable_annotations())[kUserAnnotation] = asked.useruuid();
  v1::ServerSpec& spec = *server.mutable_spec();
  spec.set_network(subnet.metadata().name());
  ASSIGN_OR_RETURN(*spec.mutable_image(), ImageForOs(txn, project, asked.os()));
  ASSIGN_OR_RETURN(const int64_t memory_bytes, FromGiB(asked.memory(), "memory"));
  ASSIGN_OR_RETURN(const int64_t data_bytes, FromGiB(asked.disk_size(), "disk_size"));
  spec.set_node_count(request.nrnode());
  spec.set_cores(asked.cpu());
  spec.set_memory_bytes(memory_bytes);
  spec.set_data_bytes(data_bytes);
  ASSIGN_OR_RETURN(auto response, ReplyWithServer<RpcViolin::ResCreateServer>(txn, txn.Create(server)));
  RETURN_IF_ERROR(CheckReadOnly(asked, response.server(), {"UUID", "status", "created_at"}));
  RETURN_IF_ERROR(NoteUser(txn, server, request.token()));
  return response;
}

StatusOr<RpcViolin::ResGetServer> GetServer(core::Reader& reader, const RpcViolin::ReqGetServer& request) {
  return ReplyWithServer<RpcViolin::ResGetServer>(reader, ServerByUuid(reader, request.uuid()));
}

StatusOr<RpcViolin::ResGetServerList> GetServerList(core::Reader& reader,
                                                    const RpcViolin::ReqGetServerList& request) {
  ASSIGN_OR_RETURN(std::vector<v1::Server> all, reader.ListAll<v1::Server>());
  SortNewestFirst(all);
  std::vector<MsgType::Server> shown;
  for (const v1::Server& server : all) {
    ASSIGN_OR_RETURN(shown.emplace_back(), ShowServer(reader, server));
  }
  RpcViolin::ResGetServerList response;
  RETURN_IF_ERROR(FillPage(std::move(shown), request.server(), request.row(), request.page(),
                           *response.mutable_server()));
  return response;
}

StatusOr<RpcViolin::ResGetServerNum> GetServerNum(core::Reader& reader,
                                                  const RpcViolin::ReqGetServerNum& request) {
  ASSIGN_OR_RETURN(const std::string project, ProjectOfGroup(reader, request.groupid()));
  ASSIGN_OR_RETURN(const auto all, reader.List<v1::Server>(project));
  RpcViolin::ResGetServerNum response;
  response.set_num(std::ssize(all));
  return response;
}

// Clients send back the whole object, so only a value that differs asks for a change.
Status CheckOnlyNamesChange(const MsgType::Server& asked, const MsgType::Server& present) {
  if (!asked.status().empty() && ToLower(asked.status()) != ToLower(present.status()))
    return InvalidArgument("status follows the nodes and cannot be set; it is {}", present.status());
  const auto differs = [](const auto& wanted, const auto& has) {
    return wanted != std::decay_t<decltype(wanted)>() && wanted != has;
  };
  if (differs(asked.groupid(), present.groupid()) || differs(asked.subnetuuid(), present.subnetuuid()) ||
      differs(asked.os(), present.os()) || differs(asked.cpu(), present.cpu()) ||
      differs(asked.memory(), present.memory()) || differs(asked.disk_size(), present.disk_size()) ||
      differs(asked.useruuid(), present.useruuid())) {
    return InvalidArgument("only server_name and server_desc can be changed");
  }
  if (asked.server_name().empty() && asked.server_desc().empty() && asked.status().empty())
    return InvalidArgument("there is nothing to change; set server_name or server_desc");
  return CheckReadOnly(asked, present, {"created_at"});
}

StatusOr<RpcViolin::ResUpdateServer> UpdateServer(core::Transaction& txn,
                                                  const RpcViolin::ReqUpdateServer& request) {
  const MsgType::Server& asked = request.server();
  ASSIGN_OR_RETURN(const v1::Server stored, ServerByUuid(txn, asked.uuid(), v1::EDITOR));
  ASSIGN_OR_RETURN(const MsgType::Server present, ShowServer(txn, stored));
  RETURN_IF_ERROR(CheckOnlyNamesChange(asked, present));
  const auto rename = [&](v1::Server& server) {
    v1::Metadata& metadata = *server.mutable_metadata();
    if (!asked.server_name().empty()) metadata.set_display_name(asked.server_name());
    if (!asked.server_desc().empty())
      (*metadata.mutable_annotations())[kDescriptionAnnotation] = asked.server_desc();
    return OkStatus();
  };
  return ReplyWithServer<RpcViolin::ResUpdateServer>(txn,
                                                     txn.Update<v1::Server>(core::KeyOf(stored), rename));
}

StatusOr<RpcViolin::ResDeleteServer> DeleteServer(core::Transaction& txn,
                                                  const RpcViolin::ReqDeleteServer& request) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerByUuid(txn, request.serveruuid(), v1::EDITOR));
  RETURN_IF_ERROR(NoteUser(txn, server, request.token()));
  RETURN_IF_ERROR(txn.Delete(core::KeyOf(server)));
  return ReplyWithServer<RpcViolin::ResDeleteServer>(txn, server);
}

StatusOr<int64_t> DataBytesOf(core::Reader& reader, const v1::Server& server) {
  int64_t bytes = 0;
  for (const std::string& name : server.spec().volumes()) {
    ASSIGN_OR_RETURN(const auto volume, reader.Find<v1::Volume>(server.metadata().project(), name));
    if (volume) bytes += std::max(volume->spec().size_bytes(), volume->status().size_bytes());
  }
  return bytes;
}

}  // namespace

StatusOr<v1::Server> ServerByUuid(core::Reader& reader, const std::string& uuid, v1::Role role) {
  if (uuid.empty()) return InvalidArgument("the UUID of the server is missing");
  return servers::GetServerByUid(reader, uuid, role);
}

Status NoteUser(core::Transaction& txn, const v1::Server& server, const std::string& token) {
  if (token.empty()) return OkStatus();
  const StatusOr<core::Caller> user = iam::Authenticate(txn, token);
  if (!user.ok() && !absl::IsUnauthenticated(user.status())) return user.status();
  txn.Audit(core::KeyOf(server), "action",
            user.ok() ? "on behalf of " + user->name : "for a user whose token Tutti does not know");
  return OkStatus();
}

StatusOr<MsgType::Server> ShowServer(core::Reader& reader, const v1::Server& server) {
  const v1::Metadata& metadata = server.metadata();
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(reader, metadata.project()));
  ASSIGN_OR_RETURN(const auto subnet, reader.Find<v1::Network>(servers::NetworkKeyOf(server)));
  ASSIGN_OR_RETURN(const int64_t data_bytes, DataBytesOf(reader, server));
  MsgType::Server shown;
  shown.set_uuid(metadata.uid());
  shown.set_groupid(group);
  if (subnet) shown.set_subnetuuid(subnet->metadata().uid());
  shown.set_os(OsOf(server));
  shown.set_server_name(ShownName(metadata));
  shown.set_server_desc(AnnotationOf(metadata, kDescriptionAnnotation));
  shown.set_cpu(server.status().cores());
  // Rounded for each node, so that it is the sum of what Flute shows.
  for (const servers::Member& member : server.status().members())
    shown.set_memory(shown.memory() + ToGiB(member.memory_bytes()));
  shown.set_disk_size(ToGiB(data_bytes));
  shown.set_status(StatusWord(server));
  shown.set_useruuid(AnnotationOf(metadata, kUserAnnotation));
  *shown.mutable_created_at() = metadata.create_time();
  return shown;
}

}  // namespace tutti::api::hcc::violin

namespace tutti::api::hcc {

void AddViolinMethods(MethodTable& table) {
  Service service(table, "RpcViolin.Violin", kViolin);
  service.Mutation<RpcViolin::ReqCreateServer>("CreateServer", Permission::kEditor, violin::CreateServer,
                                               {.not_found = violin::kNotStarted,
                                                .exists = violin::kNotStarted,
                                                .conflict = violin::kNotStarted,
                                                .exhausted = violin::kNoNodes});
  service.Query<RpcViolin::ReqGetServer>("GetServer", Permission::kSignedIn, violin::GetServer);
  service.Query<RpcViolin::ReqGetServerList>("GetServerList", Permission::kSignedIn, violin::GetServerList);
  service.Query<RpcViolin::ReqGetServerNum>("GetServerNum", Permission::kSignedIn, violin::GetServerNum);
  service.Mutation<RpcViolin::ReqUpdateServer>("UpdateServer", Permission::kEditor, violin::UpdateServer);
  service.Mutation<RpcViolin::ReqDeleteServer>("DeleteServer", Permission::kEditor, violin::DeleteServer,
                                               {.not_found = kViolin.bad_request});
  violin::AddMembershipMethods(service);
  violin::AddPemMethods(service);
}

}  // namespace tutti::api::hcc
