#include <set>

#include "api/hcc/flute/flute.h"
#include "api/hcc/identity.h"
#include "api/hcc/os_name.h"
#include "api/hcc/service.h"
#include "api/hcc/units.h"
#include "cloud/metal/scheduler.h"
#include "hcc/scheduler.pb.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::api::hcc {
namespace {

// Those of its groupID, its subnet and, if it exists already, the server itself.
StatusOr<std::set<std::string>> ProjectsNamedIn(core::Reader& reader, const MsgType::Server& server) {
  std::set<std::string> projects;
  if (server.groupid() != 0) {
    ASSIGN_OR_RETURN(const std::string project, ProjectOfGroup(reader, server.groupid()));
    projects.insert(project);
  }
  if (!server.subnetuuid().empty()) {
    ASSIGN_OR_RETURN(const auto subnet, GetByUuid<v1::Network>(reader, server.subnetuuid(), "subnet"));
    // A shared network is seen from outside its project.
    RETURN_IF_ERROR(reader.caller().Require(v1::VIEWER, subnet.metadata().project()));
    projects.insert(subnet.metadata().project());
  }
  if (server.uuid().empty()) return projects;
  // The original's Violin sends the UUID of a server that it is about to make.
  const StatusOr<v1::Server> existing = GetByUuid<v1::Server>(reader, server.uuid(), "server");
  if (absl::IsNotFound(existing.status())) return projects;
  RETURN_IF_ERROR(existing);
  projects.insert(existing->metadata().project());
  return projects;
}

// If the request names none it is the caller's own group, and for an administrator the master group.
StatusOr<std::string> SchedulingProject(core::Reader& reader, const MsgType::Server& server) {
  ASSIGN_OR_RETURN(const std::set<std::string> named, ProjectsNamedIn(reader, server));
  if (named.size() > 1)
    return InvalidArgument("groupID, subnetUUID and UUID name different groups: {}", Join(named, ", "));
  if (!named.empty()) return *named.begin();
  const core::Caller& caller = reader.caller();
  if (caller.administrator) return std::string(core::kDefaultProject);
  if (caller.roles.size() == 1) return caller.roles.begin()->first;
  return InvalidArgument("groupID is missing, and you are in {} groups", caller.roles.size());
}

StatusOr<RpcScheduler::ResScheduleHandler> ScheduleNodes(core::Reader& reader,
                                                         const RpcScheduler::ReqScheduleHandler& request) {
  const MsgType::Server& server = request.server().scheduleserver();
  ASSIGN_OR_RETURN(const std::string project, SchedulingProject(reader, server));
  if (!server.os().empty()) {
    ASSIGN_OR_RETURN(const std::string image, ImageForOs(reader, project, server.os()));
    RETURN_IF_ERROR(reader.GetAny(core::ReferencedKey<v1::Image>(project, image)));
  }
  ASSIGN_OR_RETURN(const int64_t memory_bytes, FromGiB(server.memory(), "memory"));
  const StatusOr<std::vector<std::string>> names =
      metal::Schedule(reader, project, {request.server().numofnodes(), server.cpu(), memory_bytes});
  RpcScheduler::ResScheduleHandler response;
  MsgType::ScheduledNodes& chosen = *response.mutable_nodes();
  // The original's callers take an empty list, and no error, to mean that nothing fits.
  if (absl::IsResourceExhausted(names.status())) return response;
  RETURN_IF_ERROR(names);
  for (const std::string& name : *names) {
    ASSIGN_OR_RETURN(const v1::Node node, reader.Get<v1::Node>(metal::NodeKey(name)));
    chosen.add_shcedulednode()->set_uuid(node.metadata().uid());
  }
  return response;
}

}  // namespace

void AddSchedulerMethods(MethodTable& table) {
  Service scheduler(table, "RpcScheduler.Scheduler", kScheduler);
  // Neither reserves anything: a server claims its nodes in the transaction that chooses them.
  scheduler.Query<RpcScheduler::ReqScheduleHandler>("ScheduleHandler", Permission::kSignedIn, ScheduleNodes);
  scheduler.Query<RpcScheduler::ReqScheduleHandler>("ScheduleTester", Permission::kSignedIn, ScheduleNodes);
}

}  // namespace tutti::api::hcc
