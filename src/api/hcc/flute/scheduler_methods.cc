#include "api/hcc/flute/flute.h"
#include "api/hcc/identity.h"
#include "api/hcc/service.h"
#include "api/hcc/units.h"
#include "cloud/metal/scheduler.h"
#include "hcc/scheduler.pb.h"

namespace tutti::api::hcc {
namespace {

// Without a groupID it is the caller's own group, and for an administrator the master group.
StatusOr<std::string> SchedulingProject(core::Reader& reader, int64_t group) {
  const core::Caller& caller = reader.caller();
  if (group != 0) return ProjectOfGroup(reader, group);
  if (caller.administrator) return std::string(core::kDefaultProject);
  if (caller.roles.size() == 1) return caller.roles.begin()->first;
  return InvalidArgument("groupID is missing, and you are in {} groups", caller.roles.size());
}

StatusOr<RpcScheduler::ResScheduleHandler> ScheduleNodes(core::Reader& reader,
                                                         const RpcScheduler::ReqScheduleHandler& request) {
  const MsgType::Server& server = request.server().scheduleserver();
  ASSIGN_OR_RETURN(const std::string project, SchedulingProject(reader, server.groupid()));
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
